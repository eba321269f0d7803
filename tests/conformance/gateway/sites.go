package main

import (
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
)

// site answers a request to one name, with or without the simulator's help.
type site func(w http.ResponseWriter, r *http.Request, simulator http.Handler)

// sites has every name that the gateway knows.
var sites = map[string]site{
	"chat.test":  forward,
	"media.test": forward,

	// These three would work but for their certificates.
	"misnamed.test":  forward,
	"untrusted.test": forward,
	"expired.test":   forward,

	"busy.test":      status(http.StatusServiceUnavailable),
	"refusing.test":  status(http.StatusBadRequest),
	"cut.test":       cutShort,
	"garbled.test":   garble,
	"moved.test":     redirect("https://media.test"),
	"circular.test":  redirect("https://circular.test"),
	"downgrade.test": redirect("http://plain.test"),
}

func forward(w http.ResponseWriter, r *http.Request, simulator http.Handler) {
	simulator.ServeHTTP(w, r)
}

func status(code int) site {
	return func(w http.ResponseWriter, _ *http.Request, _ http.Handler) { w.WriteHeader(code) }
}

func redirect(origin string) site {
	return func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		http.Redirect(w, r, origin+r.URL.RequestURI(), http.StatusTemporaryRedirect)
	}
}

// garble succeeds with a body that is neither the file nor JSON, and is longer than any test's file.
func garble(w http.ResponseWriter, r *http.Request, _ http.Handler) {
	io.Copy(io.Discard, r.Body)
	io.WriteString(w, strings.Repeat("?", 64<<10))
}

// cutShort hangs up in the middle of a body.
func cutShort(w http.ResponseWriter, r *http.Request, _ http.Handler) {
	w.Header().Set("Content-Length", fmt.Sprint(128<<10))
	garble(w, r, nil)
}

func serveSites(listener net.Listener, certificates map[string]*tls.Certificate, simulator string, seen *record) {
	behind := &httputil.ReverseProxy{
		Rewrite:   func(r *httputil.ProxyRequest) { r.SetURL(&url.URL{Scheme: "http", Host: simulator}) },
		Transport: new(http.Transport),
	}
	server := &http.Server{
		TLSConfig: &tls.Config{GetCertificate: func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
			seen.add(entry{Via: "tls", Host: hello.ServerName})
			return certificates[hello.ServerName], nil
		}},
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			name := (&url.URL{Host: r.Host}).Hostname()
			seen.add(entry{Via: r.Method, Host: name, Path: r.URL.Path})
			if name != r.TLS.ServerName {
				w.WriteHeader(http.StatusMisdirectedRequest)
				return
			}
			sites[name](w, r, behind)
		}),
	}
	// This offers HTTP/2 as well, over which a WebSocket upgrade would fail.
	log.Fatal(server.ServeTLS(listener, "", ""))
}
