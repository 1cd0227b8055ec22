package main

import (
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"sync"

	"hotpath/internal/testbed"
)

// A linkState is what a link does with the bytes that reach it.
type linkState string

const (
	linkUp      linkState = "up"
	linkRefuses linkState = "drops connections"
	linkHangs   linkState = "hangs"
)

// A link is a listener that can fail while the server behind it keeps its address and its data.
type link struct {
	net.Listener

	mu    sync.Mutex
	state linkState
	conns map[net.Conn]bool
}

func newLink(b *B) *link {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testbed.Must(b, err)
	return &link{Listener: listener, state: linkUp, conns: map[net.Conn]bool{}}
}

// serve puts handler behind the link, and returns its URL.
func (l *link) serve(b *B, handler http.HandlerFunc) string {
	server := &httptest.Server{Listener: l, Config: &http.Server{Handler: handler}}
	server.Start()
	b.Cleanup(server.Close)
	return server.URL
}

// relay puts the TCP server at address behind the link.
func (l *link) relay(b *B, address string) {
	b.Cleanup(func() { _ = l.Close() })
	go func() {
		for {
			client, err := l.Accept()
			if err != nil {
				return
			}
			go splice(client, address)
		}
	}()
}

// splice copies both ways, until either side hangs up.
func splice(client net.Conn, address string) {
	defer client.Close()
	server, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	go func() {
		defer server.Close()
		_, _ = io.Copy(server, client)
	}()
	_, _ = io.Copy(client, server)
}

// set cuts the open connections, except for a hang. Those that hung have lost bytes, so they cannot
// go on afterwards.
func (l *link) set(state linkState) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.state = state
	if state != linkHangs {
		for conn := range l.conns {
			_ = conn.Close()
		}
	}
}

func (l *link) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.conns[conn] = true
	if l.state == linkRefuses {
		_ = conn.Close()
	}
	return linkConn{conn, l}, nil
}

type linkConn struct {
	net.Conn
	link *link
}

func (c linkConn) Read(p []byte) (int, error) {
	for {
		n, err := c.Conn.Read(p)
		c.link.mu.Lock()
		hangs := c.link.state == linkHangs
		c.link.mu.Unlock()
		if !hangs {
			return n, err
		} else if err != nil {
			return 0, err
		}
	}
}

func (c linkConn) Close() error {
	c.link.mu.Lock()
	defer c.link.mu.Unlock()
	delete(c.link.conns, c.Conn)
	return c.Conn.Close()
}
