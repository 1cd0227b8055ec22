package poller

import (
	"cmp"
	"net"
	"os"
	"sync"

	"golang.org/x/sys/unix"
)

// maxReady is how many members Run passes on at once.
const maxReady = 512

// A Set is sockets on one epoll instance, each with a member that stands for it.
type Set[T any] struct {
	sockets *epoll
	// gate has only sockets in it, and opens once each time that it is armed. The runtime's poller waits
	// on the gate, so that no thread has to, and is not woken by packets that come while Run is busy.
	gate      *epoll
	closeOnce sync.Once

	mu      sync.Mutex
	members map[Socket]T
}

// NewSet returns an empty set.
func NewSet[T any]() (*Set[T], error) {
	sockets, err := newEpoll(false)
	if err != nil {
		return nil, err
	}
	gate, err := newEpoll(true)
	if err != nil {
		sockets.close()
		return nil, err
	}
	s := &Set[T]{sockets: sockets, gate: gate, members: map[Socket]T{}}
	if err := s.arm(unix.EPOLL_CTL_ADD); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *Set[T]) arm(op int) error {
	return s.gate.control(op, s.sockets.fd, unix.EPOLLIN|unix.EPOLLONESHOT)
}

// Take moves c's socket into the set, and closes c. After an error, c is as it was.
func (s *Set[T]) Take(c *net.TCPConn, member T) (Socket, error) {
	raw, _ := c.SyscallConn() // It fails only for a nil connection.
	var fd int
	var copied error
	open := raw.Control(func(original uintptr) { fd, copied = unix.FcntlInt(original, unix.F_DUPFD_CLOEXEC, 0) })
	if err := cmp.Or(open, copied); err != nil {
		return 0, err
	}
	socket := Socket(fd)
	s.mu.Lock()
	s.members[socket] = member
	s.mu.Unlock()
	if err := s.control(unix.EPOLL_CTL_ADD, socket); err != nil {
		s.Drop(socket)
		return 0, err
	}
	_ = c.Close() // The copy keeps the connection open.
	return socket, nil
}

// Release undoes Take. After an error the socket is closed.
func (s *Set[T]) Release(socket Socket) (*net.TCPConn, error) {
	s.forget(socket)
	file := os.NewFile(uintptr(socket), "socket")
	defer file.Close()
	if err := s.control(unix.EPOLL_CTL_DEL, socket); err != nil {
		return nil, err
	}
	c, err := net.FileConn(file)
	if err != nil {
		return nil, err
	}
	return c.(*net.TCPConn), nil
}

// Recheck has Run tell of the socket once more, if it has something to read or has ended.
func (s *Set[T]) Recheck(socket Socket) error { return s.control(unix.EPOLL_CTL_MOD, socket) }

// Drop closes a socket, which takes it out of the epoll instance.
func (s *Set[T]) Drop(socket Socket) {
	s.forget(socket)
	_ = unix.Close(int(socket))
}

func (s *Set[T]) forget(socket Socket) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.members, socket)
}

func (s *Set[T]) control(op int, socket Socket) error {
	return s.sockets.control(op, int(socket), unix.EPOLLIN|unix.EPOLLRDHUP|unix.EPOLLET)
}

// Run calls serve with the members that are ready, until Close. If serve returns true, it is called again
// even if none is. A descriptor's number is used again, so a member may be told of what was meant for
// an earlier one.
func (s *Set[T]) Run(serve func([]Ready[T]) (again bool)) {
	events := make([]unix.EpollEvent, maxReady)
	var ready []Ready[T]
	_ = s.gate.raw.Read(func(uintptr) (done bool) { // It ends only by Close.
		s.gate.poll(events[:1]) // This shuts it.
		for again := true; again; {
			n := s.sockets.poll(events)
			ready = s.appendMembers(ready[:0], events[:n])
			again = serve(ready) || n == len(events)
			clear(ready)
		}
		return s.arm(unix.EPOLL_CTL_MOD) != nil
	})
}

func (s *Set[T]) appendMembers(ready []Ready[T], events []unix.EpollEvent) []Ready[T] {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, event := range events {
		if member, ok := s.members[Socket(event.Fd)]; ok {
			ready = append(ready, Ready[T]{member, event.Events&^unix.EPOLLIN != 0})
		}
	}
	return ready
}

// Close ends Run, and waits for that. It closes no socket.
func (s *Set[T]) Close() {
	s.closeOnce.Do(func() {
		s.gate.close()
		s.sockets.close()
	})
}
