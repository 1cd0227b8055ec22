package streams

import (
	"bytes"

	"hotpath/internal/platform/route"
	"hotpath/internal/serve/server/h2"
)

// A multiplexed stream is carried over HTTP/2. Like a parked one it has no goroutine and no buffer
// of its own: the shared writers hand its chunks to the connection.
type multiplexed struct {
	alarm
	set    *Set
	to     *h2.Stream
	stream route.Stream
}

// Multiplex sends a reply's head and body, and then its stream.
func (s *Set) Multiplex(to *h2.Stream, head h2.Head, body []byte, stream route.Stream) {
	m := &multiplexed{set: s, to: to, stream: stream}
	m.hold(s.writers, m)
	wake := m.wake
	s.add(m)
	to.Follow(head, bytes.Clone(body), s.writeTimeout, wake)
	stream.Start(wake, m.cut)
	m.send()
}

func (m *multiplexed) cut() { m.to.Reset() }

// send pushes chunks until the stream has no more or the client is behind. It never waits.
func (m *multiplexed) send() {
	seen := m.wakes.Load()
	for {
		ready, err := m.to.Ready()
		if err != nil {
			m.stream.Close()
			m.set.remove(m)
			return
		}
		if ready && m.push() {
			continue
		}
		seen = m.wakes.Add(-seen)
		if seen == 0 {
			return
		}
	}
}

// push reports whether there was anything to send.
func (m *multiplexed) push() bool {
	chunk, last := m.set.next(m.stream)
	if len(chunk) == 0 && !last {
		return false
	}
	m.to.Push(chunk, last)
	return true
}
