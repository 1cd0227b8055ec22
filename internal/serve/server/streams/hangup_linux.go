package streams

import (
	"errors"
	"os"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// A hangupWatcher cuts parked connections whose clients have left. One epoll set does for all of
// them what would otherwise take a goroutine each, blocked in a read.
type hangupWatcher struct {
	epoll *os.File
	raw   syscall.RawConn
	done  sync.WaitGroup

	mu sync.Mutex
	// The key is a serial number and not the descriptor, which may belong to a new connection by
	// the time that an event is handled.
	watched map[int32]*parked
	serial  int32
}

func newHangupWatcher() (*hangupWatcher, error) {
	fd, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err != nil {
		return nil, os.NewSyscallError("epoll_create1", err)
	}
	// This lets the runtime's poller wait for the set, so that no thread has to.
	if err := unix.SetNonblock(fd, true); err != nil {
		_ = unix.Close(fd)
		return nil, os.NewSyscallError("fcntl", err)
	}
	h := &hangupWatcher{epoll: os.NewFile(uintptr(fd), "epoll"), watched: map[int32]*parked{}}
	h.raw, _ = h.epoll.SyscallConn()                // It fails only for a nil file.
	h.done.Go(func() { _ = h.raw.Read(h.collect) }) // It ends only by close.
	return h, nil
}

// collect handles the events that are ready, and returns false to be called again for more.
func (h *hangupWatcher) collect(fd uintptr) bool {
	var events [128]unix.EpollEvent
	for {
		n, err := unix.EpollWait(int(fd), events[:], 0)
		if err == unix.EINTR {
			continue
		}
		if n <= 0 {
			return false
		}
		for _, event := range events[:n] {
			h.mu.Lock()
			p := h.watched[event.Fd]
			h.mu.Unlock()
			if p != nil {
				p.cut()
			}
		}
	}
}

func (h *hangupWatcher) watch(p *parked) error {
	h.mu.Lock()
	h.serial++
	for h.watched[h.serial] != nil {
		h.serial++
	}
	p.watch, h.watched[h.serial] = h.serial, p
	h.mu.Unlock()

	raw, _ := p.socket.Conn().SyscallConn() // It fails only for a nil connection.
	var added, socketOpen error
	setOpen := h.raw.Control(func(set uintptr) {
		socketOpen = raw.Control(func(socket uintptr) {
			added = unix.EpollCtl(int(set), unix.EPOLL_CTL_ADD, int(socket), &unix.EpollEvent{Events: unix.EPOLLRDHUP | unix.EPOLLONESHOT, Fd: p.watch})
		})
	})
	return errors.Join(setOpen, socketOpen, added)
}

// forget leaves the epoll set alone: closing a socket takes it out.
func (h *hangupWatcher) forget(p *parked) {
	h.mu.Lock()
	defer h.mu.Unlock()
	delete(h.watched, p.watch)
}

func (h *hangupWatcher) close() {
	_ = h.epoll.Close()
	h.done.Wait()
}
