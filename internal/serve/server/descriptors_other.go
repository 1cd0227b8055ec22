//go:build !unix

package server

import "math"

// openFileLimit is out of reach here: Windows sets no limit on a process's sockets.
func openFileLimit() int { return math.MaxInt32 }
