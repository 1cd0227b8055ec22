//go:build !linux

package streams

// A hangupWatcher cuts parked connections whose clients have left. Here that takes a goroutine for
// each, which ends when its connection closes.
type hangupWatcher struct{}

func newHangupWatcher() (*hangupWatcher, error) { return new(hangupWatcher), nil }

func (*hangupWatcher) watch(p *parked) error {
	p.set.writers.run(func() {
		for scrap, err := make([]byte, 64), error(nil); err == nil; {
			_, err = p.socket.Conn().Read(scrap)
		}
		p.cut()
	})
	return nil
}

func (*hangupWatcher) forget(*parked) {}
func (*hangupWatcher) close()         {}
