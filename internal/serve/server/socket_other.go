//go:build !linux

package server

import (
	"net"
	"time"
)

// An eagerWriter never waits. Here it keeps all that it is given, for catchUp to send.
type eagerWriter struct{ unsent []byte }

func newEagerWriter(*net.TCPConn, time.Duration) *eagerWriter { return new(eagerWriter) }

func (w *eagerWriter) Write(p []byte) (int, error) {
	w.unsent = append(w.unsent, p...)
	return len(p), nil
}

// A hangupWatcher cuts parked connections whose clients have left. Here that takes a goroutine for
// each, which ends when its connection closes.
type hangupWatcher struct{}

func newHangupWatcher() (*hangupWatcher, error) { return new(hangupWatcher), nil }

func (*hangupWatcher) watch(p *parked) error {
	p.set.writers.run(func() {
		for scrap, err := make([]byte, 64), error(nil); err == nil; {
			_, err = p.conn.Read(scrap)
		}
		p.cut()
	})
	return nil
}

func (*hangupWatcher) forget(*parked) {}
func (*hangupWatcher) close()         {}
