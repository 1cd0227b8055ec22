//go:build !linux

package eager

import (
	"net"
	"time"
)

// nonblocking writes what a socket takes at once. Here that is nothing, and CatchUp sends it all.
type nonblocking struct{}

func (*nonblocking) init(*net.TCPConn, time.Duration) {}
func (*nonblocking) write([]byte) (int, error)        { return 0, nil }
