//go:build !unix

package upgrade

import (
	"errors"
	"net"
	"os"
	"syscall"
)

// Notify does nothing, since there is no signal for an upgrade here.
func Notify(chan<- os.Signal) {}

func socketPair() (net.Conn, *os.File, error) { return nil, nil, errors.ErrUnsupported }

func duplicate(syscall.Conn) (*os.File, error) { return nil, errors.ErrUnsupported }
