//go:build !amd64 || purego

package event

// marks are only worth finding with vector instructions.
type marks struct{ bits []byte }

func (*marks) fill([]byte) {}

func (*scanner) plainOutline(int, *outline) (end int) { return 0 }
