//go:build !linux

package poller

import (
	"errors"
	"io"
	"net"
)

// NewReader returns c.
func NewReader(c *net.TCPConn) io.Reader { return c }

// A Set cannot be made on this system, so none of these methods is called.
type Set[T any] struct{}

// NewSet returns errors.ErrUnsupported.
func NewSet[T any]() (*Set[T], error) { return nil, errors.ErrUnsupported }

// Take is not supported.
func (*Set[T]) Take(*net.TCPConn, T) (Socket, error) { return 0, errors.ErrUnsupported }

// Release is not supported.
func (*Set[T]) Release(Socket) (*net.TCPConn, error) { return nil, errors.ErrUnsupported }

// Recheck is not supported.
func (*Set[T]) Recheck(Socket) error { return errors.ErrUnsupported }

// Drop does nothing.
func (*Set[T]) Drop(Socket) {}

// Run does nothing.
func (*Set[T]) Run(func([]Ready[T]) bool) {}

// Close does nothing.
func (*Set[T]) Close() {}

func (Socket) Read([]byte) (int, error)  { return 0, errors.ErrUnsupported }
func (Socket) Write([]byte) (int, error) { return 0, errors.ErrUnsupported }
