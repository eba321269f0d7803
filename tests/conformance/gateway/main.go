// Command gateway puts the simulator behind TLS under made-up names, and offers an HTTP and a SOCKS
// proxy that lead there and nowhere else. It is driven as ../README.md describes.
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/url"
	"os"
)

// request is one line of input.
type request struct {
	Call string
	// The simulator's endpoint.
	URL string
	// Where to write the root certificate that clients should trust.
	CAFile string `json:"ca_file"`
	// "user:password", if the proxies are to demand it.
	Credentials string
}

func main() {
	var seen record
	input, output := json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout)
	for {
		var r request
		if err := input.Decode(&r); errors.Is(err, io.EOF) {
			return
		} else if err != nil {
			log.Fatal(err)
		}
		value, err := answer(r, &seen)
		line := map[string]any{"ok": value}
		if err != nil {
			line = map[string]any{"error": err.Error()}
		}
		if err := output.Encode(line); err != nil {
			log.Fatal(err)
		}
	}
}

func answer(r request, seen *record) (any, error) {
	switch r.Call {
	case "start":
		return start(r, seen)
	case "record":
		return seen.copy(), nil
	}
	return nil, fmt.Errorf("no call named %s", r.Call)
}

// start returns the three ports.
func start(r request, seen *record) (map[string]int, error) {
	simulator, err := url.Parse(r.URL)
	if err != nil || simulator.Hostname() != "127.0.0.1" {
		return nil, fmt.Errorf("%s is not on loopback", r.URL)
	}
	certificates, err := issueCertificates(r.CAFile)
	if err != nil {
		return nil, err
	}
	listeners, ports := map[string]net.Listener{}, map[string]int{}
	for _, name := range []string{"tls", "http", "socks"} {
		listener, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
		if err != nil {
			return nil, err
		}
		listeners[name], ports[name] = listener, listener.Addr().(*net.TCPAddr).Port
	}
	p := &proxy{site: listeners["tls"].Addr().String(), credentials: r.Credentials, seen: seen}
	go serveSites(listeners["tls"], certificates, simulator.Host, seen)
	go accept(listeners["http"], p.serveHTTP)
	go accept(listeners["socks"], p.serveSOCKS)
	return ports, nil
}

func accept(listener net.Listener, serve func(net.Conn) error) {
	for {
		client, err := listener.Accept()
		if err != nil {
			log.Fatal(err)
		}
		go func() {
			defer client.Close()
			if err := serve(client); err != nil {
				log.Print(err)
			}
		}()
	}
}
