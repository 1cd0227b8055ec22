//go:build !purego

package rawjson

import (
	"unsafe"

	"hotpath/internal/platform/avx2"
)

//go:generate go run ../avx2/generate -for rawjson -pkg rawjson -out avx2_amd64.s -stubs avx2_amd64.go

// skipAhead does the start of containerEnd's work, 32 bytes at a time. It stops at the container's end, where the
// depth is 0, or else before a backslash or at the end of the text.
func skipAhead[T JSON](text T, start int) (at, depth, quotes int) {
	if !avx2.Available || len(text) < 32 {
		return start + 1, 1, 0
	}
	bytes := *(**byte)(unsafe.Pointer(&text)) // A string and a slice both begin with their pointer.
	return skipAVX2(bytes, start, len(text))
}
