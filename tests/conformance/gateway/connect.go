package main

import (
	"bufio"
	"encoding/base64"
	"fmt"
	"net"
	"net/http"
)

// serveHTTP is an HTTP proxy that only tunnels.
func (p *proxy) serveHTTP(client net.Conn) error {
	reply := func(code int, headers string) {
		fmt.Fprintf(client, "HTTP/1.1 %d %s\r\n%s\r\n", code, http.StatusText(code), headers)
	}
	input := bufio.NewReader(client)
	r, err := http.ReadRequest(input)
	if err != nil {
		return err
	}
	expected := "Basic " + base64.StdEncoding.EncodeToString([]byte(p.credentials))
	if p.credentials != "" && r.Header.Get("Proxy-Authorization") != expected {
		reply(http.StatusProxyAuthRequired, "Proxy-Authenticate: Basic\r\n")
		return errCredentials
	}
	if r.Method != http.MethodConnect {
		p.seen.add(entry{Via: "http", Host: r.URL.Hostname(), Path: r.URL.Path})
		reply(http.StatusMethodNotAllowed, "")
		return fmt.Errorf("%s is not a tunnel", r.Method)
	}
	server, err := p.open("http", r.URL.Hostname(), r.URL.Port())
	if err != nil {
		reply(http.StatusBadGateway, "")
		return err
	}
	reply(http.StatusOK, "")
	relay(client, input, server)
	return nil
}
