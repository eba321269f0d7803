package main

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/url"
)

// confinedTo returns a client that sends every request to the simulator, whichever host it names.
// The simulator speaks no TLS, so an https request gets a plain connection too.
func confinedTo(endpoint string) (*http.Client, error) {
	target, err := url.Parse(endpoint)
	if err != nil || target.Hostname() != "127.0.0.1" {
		return nil, fmt.Errorf("%s is not on loopback", endpoint)
	}
	dial := func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "tcp4", target.Host)
	}
	return &http.Client{Transport: &http.Transport{DialContext: dial, DialTLSContext: dial}}, nil
}
