package main

import (
	"errors"
	"io"
	"net"
)

var (
	errUnknownHost = errors.New("the proxy does not know this host")
	errCredentials = errors.New("the proxy's credentials are missing or wrong")
)

// proxy is what the HTTP and the SOCKS proxy share.
type proxy struct {
	// The address of the TLS listener, the only one that is ever dialled.
	site        string
	credentials string
	seen        *record
}

// open accepts a known name with port 443, or the listener's own address from a client that has
// resolved a name itself. It resolves nothing.
func (p *proxy) open(via, host, port string) (net.Conn, error) {
	p.seen.add(entry{Via: via, Host: host})
	if (sites[host] == nil || port != "443") && net.JoinHostPort(host, port) != p.site {
		return nil, errUnknownHost
	}
	return net.Dial("tcp4", p.site)
}

// relay copies both ways until either side is done. What the client sends is read from buffered.
func relay(client net.Conn, buffered io.Reader, server net.Conn) {
	go func() {
		io.Copy(server, buffered)
		server.Close()
	}()
	io.Copy(client, server)
}
