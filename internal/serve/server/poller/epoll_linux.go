package poller

import (
	"cmp"
	"os"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// An epoll is an instance that nothing waits on in the kernel.
type epoll struct {
	fd   int
	file *os.File
	raw  syscall.RawConn
}

// newEpoll returns one that the runtime's poller watches, or one that it does not.
func newEpoll(isWatched bool) (*epoll, error) {
	fd, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err != nil {
		return nil, os.NewSyscallError("epoll_create1", err)
	}
	if err := unix.SetNonblock(fd, isWatched); err != nil {
		_ = unix.Close(fd)
		return nil, os.NewSyscallError("fcntl", err)
	}
	e := &epoll{fd: fd, file: os.NewFile(uintptr(fd), "epoll")}
	e.raw, _ = e.file.SyscallConn() // It fails only for a nil file.
	return e, nil
}

// control may be called at any time, and fails after close.
func (e *epoll) control(op, fd int, events uint32) error {
	var err error
	open := e.raw.Control(func(uintptr) { err = unix.EpollCtl(e.fd, op, fd, &unix.EpollEvent{Events: events, Fd: int32(fd)}) })
	return cmp.Or(open, os.NewSyscallError("epoll_ctl", err))
}

// poll returns how many events it has filled in. It does not wait, and so cannot be interrupted.
func (e *epoll) poll(events []unix.EpollEvent) int {
	n, _, errno := unix.RawSyscall6(unix.SYS_EPOLL_PWAIT, uintptr(e.fd), uintptr(unsafe.Pointer(&events[0])), uintptr(len(events)), 0, 0, 0)
	if errno != 0 {
		return 0
	}
	return int(n)
}

func (e *epoll) close() { _ = e.file.Close() }
