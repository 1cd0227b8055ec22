//go:build !linux

package server

import (
	"net"
	"time"
)

// nonblocking writes what a socket takes at once. Here that is nothing, and catchUp sends it all.
type nonblocking struct{}

func (*nonblocking) init(*net.TCPConn, time.Duration) {}
func (*nonblocking) write([]byte) (int, error)        { return 0, nil }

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
