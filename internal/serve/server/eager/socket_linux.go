package eager

import (
	"net"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"hotpath/internal/serve/server/poller"
)

// maxUnsent is how much the kernel may queue beyond what is on its way to the client.
const maxUnsent = 64 << 10

// nonblocking writes what a socket takes at once.
type nonblocking struct {
	raw syscall.RawConn

	// try works on the fields below. It is bound once, as a closure for every write would be garbage.
	try  func(fd uintptr)
	data []byte
	sent int
	err  error
}

func (s *nonblocking) init(c *net.TCPConn, timeout time.Duration) {
	s.raw, _ = c.SyscallConn() // It fails only for a nil connection.
	s.try = func(fd uintptr) { s.sent, s.err = poller.Socket(fd).Write(s.data) }
	// Both are refinements, so a kernel that lacks one is no reason to refuse the client.
	_ = s.raw.Control(func(fd uintptr) {
		// Left alone, the kernel queues megabytes for a slow client, all of it out of date.
		_ = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_NOTSENT_LOWAT, maxUnsent)
		// And it retransmits for a quarter of an hour to a phone that has lost its signal.
		_ = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_USER_TIMEOUT, int(timeout.Milliseconds()))
	})
}

func (s *nonblocking) write(p []byte) (int, error) {
	s.data = p
	err := s.raw.Control(s.try)
	s.data = nil
	if err != nil {
		return 0, err
	}
	return s.sent, s.err
}
