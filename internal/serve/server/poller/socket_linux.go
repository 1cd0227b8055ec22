package poller

import (
	"io"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Read returns 0 and no error if nothing has arrived. p must have room.
func (s Socket) Read(p []byte) (int, error) {
	n, errno := s.call(unix.SYS_RECVFROM, p, unix.MSG_DONTWAIT)
	switch {
	case errno == unix.EAGAIN:
		return 0, nil
	case errno != 0:
		return 0, errno
	case n == 0:
		return 0, io.EOF
	}
	return n, nil
}

// Write returns how much the socket took at once, and no error if that is not all.
func (s Socket) Write(p []byte) (int, error) {
	n, errno := s.call(unix.SYS_SENDTO, p, unix.MSG_DONTWAIT|unix.MSG_NOSIGNAL)
	switch {
	case errno == unix.EAGAIN:
		return 0, nil
	case errno != 0:
		return 0, errno
	}
	return n, nil
}

// call does not tell the scheduler, since it cannot block. Unlike read and write, these calls also
// skip the checks that the kernel makes for files.
func (s Socket) call(trap uintptr, p []byte, flags uintptr) (int, unix.Errno) {
	n, _, errno := unix.RawSyscall6(trap, uintptr(s), uintptr(unsafe.Pointer(unsafe.SliceData(p))), uintptr(len(p)), flags, 0, 0)
	return int(n), errno
}
