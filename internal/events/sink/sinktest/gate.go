package sinktest

import (
	"io"
	"net"
	"sync"

	"hotpath/internal/testbed"
)

// A Gate stands in the network between a sink and its destination, and makes outages.
type Gate struct {
	listener net.Listener
	running  sync.WaitGroup

	mu     sync.Mutex
	target string
	state  gateState
	conns  []net.Conn
}

type gateState int

const (
	passing gateState = iota
	cut
	silent
)

// NewGate listens on loopback until the test ends. To says where it leads.
func NewGate(t testbed.T) *Gate {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testbed.Must(t, err)
	g := &Gate{listener: listener}
	g.running.Go(func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			g.admit(conn)
		}
	})
	t.Cleanup(func() {
		_ = listener.Close()
		g.Cut()
		g.running.Wait()
	})
	return g
}

// Addr is where a sink connects.
func (g *Gate) Addr() net.Addr { return g.listener.Addr() }

// To sets the destination's address.
func (g *Gate) To(address string) *Gate {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.target = address
	return g
}

// Cut ends every connection, and each new one at once.
func (g *Gate) Cut() { g.set(cut) }

// Silence ends every connection, and never answers a new one.
func (g *Gate) Silence() { g.set(silent) }

// Mend lets new connections through. Those that got silence keep it.
func (g *Gate) Mend() { g.set(passing) }

// Waiting reports whether a connection has come since Silence.
func (g *Gate) Waiting() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return len(g.conns) > 0
}

func (g *Gate) set(state gateState) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.state = state
	if state != passing {
		for _, conn := range g.conns {
			_ = conn.Close()
		}
		g.conns = nil
	}
}

func (g *Gate) admit(near net.Conn) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.state == silent {
		g.conns = append(g.conns, near)
		return
	}
	if g.state == passing {
		if far, err := net.Dial("tcp", g.target); err == nil {
			g.conns = append(g.conns, near, far)
			g.running.Go(func() { carry(near, far) })
			g.running.Go(func() { carry(far, near) })
			return
		}
	}
	_ = near.Close()
}

func carry(to, from net.Conn) {
	_, _ = io.Copy(to, from)
	_ = to.Close()
}
