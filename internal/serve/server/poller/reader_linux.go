package poller

import (
	"io"
	"net"
	"syscall"
)

// NewReader returns a reader that waits as c does, and reads as a Socket does, which costs less.
func NewReader(c *net.TCPConn) io.Reader {
	r := new(reader)
	r.raw, _ = c.SyscallConn() // It fails only for a nil connection.
	r.try = func(fd uintptr) (done bool) {
		r.got, r.err = Socket(fd).Read(r.room)
		return r.got > 0 || r.err != nil
	}
	return r
}

type reader struct {
	raw syscall.RawConn

	// try works on the fields below. It is bound once, as a closure for every read would be garbage.
	try  func(fd uintptr) bool
	room []byte
	got  int
	err  error
}

func (r *reader) Read(p []byte) (int, error) {
	if len(p) == 0 {
		return 0, nil
	}
	r.room = p
	err := r.raw.Read(r.try)
	r.room = nil
	if err != nil {
		return 0, err
	}
	return r.got, r.err
}
