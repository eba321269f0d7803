package main

import "sync"

// entry is one thing that a client asked for, granted or not.
type entry struct {
	// "http" or "socks" for a tunnel, "tls" for a handshake, or the method of a request inside TLS.
	Via string `json:"via"`
	// A name or an IP address, without its port.
	Host string `json:"host"`
	Path string `json:"path"`
}

type record struct {
	mutex   sync.Mutex
	entries []entry
}

func (r *record) add(e entry) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.entries = append(r.entries, e)
}

func (r *record) copy() []entry {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return append([]entry{}, r.entries...)
}
