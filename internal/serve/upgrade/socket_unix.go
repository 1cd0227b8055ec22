//go:build unix

package upgrade

import (
	"cmp"
	"net"
	"os"
	"os/signal"
	"syscall"

	"golang.org/x/sys/unix"
)

// Notify sends to c whenever the operator asks for an upgrade.
func Notify(c chan<- os.Signal) { signal.Notify(c, syscall.SIGUSR2) }

// socketPair returns this process's end of a new link, and the end to pass on.
func socketPair() (net.Conn, *os.File, error) {
	// No other goroutine may start a process before the two are marked.
	syscall.ForkLock.RLock()
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM, 0)
	if err == nil {
		unix.CloseOnExec(pair[0])
		unix.CloseOnExec(pair[1])
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return nil, nil, os.NewSyscallError("socketpair", err)
	}
	theirs := os.NewFile(uintptr(pair[1]), "link")
	ours, err := inherit(pair[0], net.FileConn)
	if err != nil {
		_ = theirs.Close()
		return nil, nil, err
	}
	return ours, theirs, nil
}

// duplicate stands in for a listener's File method. Passing on the file from that would put the
// socket, which this process is still accepting on, into blocking mode.
func duplicate(socket syscall.Conn) (*os.File, error) {
	raw, err := socket.SyscallConn()
	if err != nil {
		return nil, err
	}
	var descriptor int
	var failed error
	err = raw.Control(func(original uintptr) { descriptor, failed = unix.FcntlInt(original, unix.F_DUPFD_CLOEXEC, 0) })
	if err != nil || failed != nil {
		return nil, cmp.Or(err, os.NewSyscallError("fcntl", failed))
	}
	return os.NewFile(uintptr(descriptor), "listener"), nil
}
