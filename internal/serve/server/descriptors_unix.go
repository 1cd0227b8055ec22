//go:build unix

package server

import (
	"math"

	"golang.org/x/sys/unix"
)

// openFileLimit is the soft limit, which the Go runtime has raised to the hard one.
func openFileLimit() int {
	var limit unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_NOFILE, &limit) != nil {
		return math.MaxInt32
	}
	return int(min(limit.Cur, math.MaxInt32))
}
