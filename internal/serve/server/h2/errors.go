package h2

import (
	"errors"
	"fmt"

	"golang.org/x/net/http2"
)

var (
	errStreamClosed = errors.New("the HTTP/2 stream is closed")
	errReplied      = errors.New("the request has been answered")
	errDisconnected = errors.New("the client has disconnected")
	errBodyClosed   = errors.New("the request's body is closed")
)

// A connError is a fault of the client's that ends its connection. The client is told the reason.
type connError struct {
	code   http2.ErrCode
	reason string
}

func (e *connError) Error() string { return fmt.Sprintf("%v: %s", e.code, e.reason) }

func protocolError(reason string) error { return &connError{http2.ErrCodeProtocol, reason} }

// streamError is a fault of the client's that ends one stream.
func streamError(id uint32, code http2.ErrCode, reason string) error {
	return http2.StreamError{StreamID: id, Code: code, Cause: errors.New(reason)}
}

// framingError turns the Framer's refusal of a frame into one of the two. Any other error is the
// socket's.
func framingError(header http2.FrameHeader, err error) error {
	if errors.Is(err, http2.ErrFrameTooLarge) {
		return &connError{http2.ErrCodeFrameSize, "a frame is over 16 KiB"}
	}
	if code, ok := errors.AsType[http2.ConnectionError](err); ok {
		return &connError{http2.ErrCode(code), fmt.Sprintf("a %v frame is invalid or out of place", header.Type)}
	}
	// A header block that is not decoded leaves the two sides' tables out of step.
	if _, ok := errors.AsType[http2.StreamError](err); ok && header.Type == http2.FrameHeaders {
		return protocolError("a HEADERS frame is invalid")
	}
	return err
}
