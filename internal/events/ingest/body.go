package ingest

import (
	"errors"
	"io"
	"net/http"
	"os"
	"strings"

	"hotpath/internal/events/event"
	"hotpath/internal/platform/route"
)

var (
	errBusy     = route.Errorf(http.StatusServiceUnavailable, "busy", "too many bytes are in flight; the limit is ingest.max_in_flight")
	errEvicted  = route.Errorf(http.StatusServiceUnavailable, "body_timeout", "the body came too slowly while other requests needed its memory")
	errTimeout  = route.Errorf(http.StatusServiceUnavailable, "body_timeout", "the body did not arrive within body_timeout")
	errTooLarge = route.Errorf(http.StatusRequestEntityTooLarge, "too_large", "the body is over %d MiB", event.MaxBodySize>>20)

	errOverLimit = errors.New("the body is over its limit")
)

func invalidBody(format string, args ...any) *route.Error {
	return route.Errorf(http.StatusBadRequest, "invalid_body", format, args...)
}

// readBody leaves the request's body in sub.body, decompressed. With a 400 it leaves it as it came.
func (sub *submission) readBody(r *route.Request) *route.Error {
	if refusal := sub.receive(r); refusal != nil {
		return refusal
	}
	switch encoding := strings.ToLower(r.Header("Content-Encoding")); encoding {
	case "", "identity":
		return nil
	case "gzip", "x-gzip":
		return sub.inflate()
	default:
		return invalidBody("the Content-Encoding %.40q is not supported; use gzip", encoding)
	}
}

func (sub *submission) receive(r *route.Request) *route.Error {
	if r.Length > event.MaxBodySize {
		return errTooLarge
	}
	var err error
	upload := sub.loan.startUpload(r.Body, int(r.Length))
	if r.Length < 0 {
		sub.body, err = sub.loan.readAtMost(nil, upload, event.MaxBodySize)
	} else {
		sub.body, err = sub.loan.readUpTo(nil, upload, int(r.Length))
	}
	evicted := sub.loan.endUpload()

	switch {
	case evicted:
		return errEvicted
	case err == nil, errors.Is(err, io.EOF):
		return nil
	case errors.Is(err, errBusy):
		return errBusy
	case errors.Is(err, errOverLimit):
		return errTooLarge
	case errors.Is(err, os.ErrDeadlineExceeded):
		return errTimeout
	}
	// The network may be to blame, and a client drops what gets a 4xx.
	return route.Errorf(http.StatusServiceUnavailable, "body_incomplete", "the body broke off: %v", err)
}

// readUpTo adds to buf, which may be nil, until it has size bytes or r fails, if only with io.EOF.
// It returns the buffer either way. That grows with what has come and not with what was announced,
// so a client that sends nothing holds next to nothing.
func (l *loan) readUpTo(buf *buffer, r io.Reader, size int) (*buffer, error) {
	if buf == nil {
		buf = l.borrow(min(size, 4<<10))
	}
	for buf != nil && len(buf.bytes) < size {
		b := buf.bytes
		if len(b) == cap(b) {
			buf = l.enlarge(buf, min(size, 4*len(b)))
			continue
		}
		n, err := r.Read(b[len(b):cap(b)])
		buf.bytes = b[:len(b)+n]
		if err != nil {
			return buf, err
		}
	}
	if buf == nil {
		return nil, errBusy
	}
	return buf, nil
}

// readAtMost is readUpTo for a reader that must end by limit, which is a power of two. Its error is
// errOverLimit if r goes on.
func (l *loan) readAtMost(buf *buffer, r io.Reader, limit int) (*buffer, error) {
	buf, err := l.readUpTo(buf, r, limit)
	if err != nil {
		return buf, err
	}
	_, err = io.ReadFull(r, make([]byte, 1))
	if err == nil {
		return buf, errOverLimit
	}
	return buf, err
}

// enlarge gives buf back, and returns its bytes in a buffer of that size, or nil.
func (l *loan) enlarge(buf *buffer, size int) *buffer {
	defer l.giveBack(buf)
	larger := l.borrow(size)
	if larger != nil {
		larger.bytes = append(larger.bytes, buf.bytes...)
	}
	return larger
}
