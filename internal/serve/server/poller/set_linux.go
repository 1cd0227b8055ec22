package poller

import (
	"cmp"
	"net"
	"os"
	"sync"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// maxReady is how many members Run passes on at once.
const maxReady = 512

// A Set is sockets on one epoll instance, each with a member that stands for it.
type Set[T any] struct {
	epoll *os.File
	raw   syscall.RawConn

	mu      sync.Mutex
	members map[Socket]T
}

// NewSet returns an empty set.
func NewSet[T any]() (*Set[T], error) {
	fd, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err != nil {
		return nil, os.NewSyscallError("epoll_create1", err)
	}
	// This lets the runtime's poller wait for the set, so that no thread has to.
	if err := unix.SetNonblock(fd, true); err != nil {
		_ = unix.Close(fd)
		return nil, os.NewSyscallError("fcntl", err)
	}
	s := &Set[T]{epoll: os.NewFile(uintptr(fd), "epoll"), members: map[Socket]T{}}
	s.raw, _ = s.epoll.SyscallConn() // It fails only for a nil file.
	return s, nil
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
	event := unix.EpollEvent{Events: unix.EPOLLIN | unix.EPOLLRDHUP | unix.EPOLLET, Fd: int32(socket)}
	var err error
	open := s.raw.Control(func(epoll uintptr) { err = unix.EpollCtl(int(epoll), op, int(socket), &event) })
	return cmp.Or(open, os.NewSyscallError("epoll_ctl", err))
}

// Run calls serve with the members that are ready, until Close. A descriptor's number is used again, so
// a member may be told of what was meant for an earlier one.
func (s *Set[T]) Run(serve func([]Ready[T])) {
	events := make([]unix.EpollEvent, maxReady)
	var ready []Ready[T]
	_ = s.raw.Read(func(epoll uintptr) (done bool) { // It ends only by Close.
		for {
			n := poll(epoll, events)
			ready = s.appendMembers(ready[:0], events[:n])
			serve(ready)
			clear(ready)
			if n < len(events) {
				return false // Whatever has come since makes the runtime call again.
			}
		}
	})
}

// poll does not wait, and so cannot be interrupted.
func poll(epoll uintptr, events []unix.EpollEvent) int {
	n, _, errno := unix.RawSyscall6(unix.SYS_EPOLL_PWAIT, epoll, uintptr(unsafe.Pointer(&events[0])), uintptr(len(events)), 0, 0, 0)
	if errno != 0 {
		return 0
	}
	return int(n)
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

// Close ends Run. It closes no socket.
func (s *Set[T]) Close() { _ = s.epoll.Close() }
