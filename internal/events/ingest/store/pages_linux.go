package store

import (
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// untouched returns zero values, without pointers, that take no memory until they are written. A large
// slice mostly does that by itself, but if any of it lies where garbage was, Go clears all of it.
func untouched[T any](n int) []T {
	values := make([]T, n)
	var zero T
	bytes := unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), n*int(unsafe.Sizeof(zero)))
	wholePages := bytes[:len(bytes)-len(bytes)%os.Getpagesize()]
	_ = unix.Madvise(wholePages, unix.MADV_DONTNEED) // If it fails, the pages only stay resident.
	return values
}
