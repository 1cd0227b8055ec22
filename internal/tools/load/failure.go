package load

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"os"
	"strconv"
	"syscall"
)

// A failure is an error that is its own kind.
type failure string

func (f failure) Error() string { return string(f) }

const (
	errNotSent     failure = "not sent in time"
	errTimeout     failure = "timeout"
	errStreamEnded failure = "stream ended"
	errOtherBody   failure = "unexpected body"
	errTooLarge    failure = "reply too large"
)

func statusFailure(status int) failure { return failure("HTTP " + strconv.Itoa(status)) }

// A handshakeError is a failure between the TCP connection and the first request.
type handshakeError struct{ error }

func (e handshakeError) Unwrap() error { return e.error }

// kind names an error in a few words that hold no address, so that equal failures add up.
func kind(err error) string {
	if f, ok := errors.AsType[failure](err); ok {
		return string(f)
	}
	switch {
	case is[*net.DNSError](err):
		return "name not resolved"
	case errors.Is(err, os.ErrDeadlineExceeded), errors.Is(err, context.DeadlineExceeded):
		return string(errTimeout)
	case is[*tls.CertificateVerificationError](err):
		return "certificate not trusted"
	case is[handshakeError](err):
		return "TLS handshake failed"
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, net.ErrClosed):
		return "connection closed"
	}
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno.Error() // such as "connection refused" or "too many open files"
	}
	return "protocol error"
}

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}
