package main

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
)

// The numbers of RFC 1928 and RFC 1929.
const (
	socksVersion    = 5
	passwordVersion = 1

	methodNone     = 0
	methodPassword = 2
	noMethod       = 0xff

	commandConnect = 1

	addressIPv4 = 1
	addressName = 3
	addressIPv6 = 4

	succeeded       = 0
	failed          = 1
	hostUnreachable = 4
)

// socksReader keeps its first error, and yields zeros after it.
type socksReader struct {
	input io.Reader
	err   error
}

func (r *socksReader) fixed(length int) []byte {
	field := make([]byte, length)
	if r.err == nil {
		_, r.err = io.ReadFull(r.input, field)
	}
	return field
}

func (r *socksReader) counted() []byte {
	return r.fixed(int(r.fixed(1)[0]))
}

// serveSOCKS is a SOCKS5 proxy that only connects.
func (p *proxy) serveSOCKS(client net.Conn) error {
	r := &socksReader{input: bufio.NewReader(client)}
	if err := p.admit(client, r); err != nil {
		return err
	}
	head := r.fixed(4)
	var host string
	switch head[3] {
	case addressIPv4:
		host = net.IP(r.fixed(net.IPv4len)).String()
	case addressIPv6:
		host = net.IP(r.fixed(net.IPv6len)).String()
	case addressName:
		host = string(r.counted())
	}
	port := binary.BigEndian.Uint16(r.fixed(2))
	if r.err != nil || head[1] != commandConnect {
		return errors.Join(errors.New("not a request to connect"), r.err)
	}

	reply := func(code byte) { client.Write([]byte{socksVersion, code, 0, addressIPv4, 0, 0, 0, 0, 0, 0}) }
	server, err := p.open("socks", host, fmt.Sprint(port))
	if err != nil {
		reply(hostUnreachable)
		return err
	}
	reply(succeeded)
	relay(client, r.input, server)
	return nil
}

func (p *proxy) admit(client net.Conn, r *socksReader) error {
	if r.fixed(1)[0] != socksVersion {
		return errors.New("not SOCKS5")
	}
	method := byte(methodNone)
	if p.credentials != "" {
		method = methodPassword
	}
	if !bytes.Contains(r.counted(), []byte{method}) {
		client.Write([]byte{socksVersion, noMethod})
		return errCredentials
	}
	client.Write([]byte{socksVersion, method})
	if method == methodNone {
		return nil
	}
	version, user, password := r.fixed(1)[0], r.counted(), r.counted()
	if version != passwordVersion || fmt.Sprintf("%s:%s", user, password) != p.credentials {
		client.Write([]byte{passwordVersion, failed})
		return errCredentials
	}
	client.Write([]byte{passwordVersion, succeeded})
	return nil
}
