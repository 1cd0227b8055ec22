package ingest

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"os"
	"strings"
	"sync"

	"github.com/klauspost/compress/gzip"

	"hotpath/internal/events/event"
	"hotpath/internal/platform/route"
)

var (
	errBusy     = route.Errorf(http.StatusServiceUnavailable, "busy", "too many bytes are in flight; the limit is ingest.max_in_flight")
	errTooLarge = route.Errorf(http.StatusRequestEntityTooLarge, "too_large", "the body is over %d MiB", event.MaxBodySize>>20)
	errInflated = route.Errorf(http.StatusRequestEntityTooLarge, "too_large", "the body is over %d MiB after decompression", event.MaxBodySize>>20)
)

// readBody returns the request's body, decompressed. With a 400 it returns the body as it came.
func (s *Service) readBody(r *route.Request) (*buffer, *route.Error) {
	if r.Length > event.MaxBodySize {
		return nil, errTooLarge
	}
	raw, err := s.readAll(r.Body, int(r.Length), errTooLarge)
	if refusal, ok := errors.AsType[*route.Error](err); ok {
		return nil, refusal
	} else if errors.Is(err, os.ErrDeadlineExceeded) {
		return nil, route.Errorf(http.StatusServiceUnavailable, "body_timeout", "the body did not arrive within body_timeout")
	} else if err != nil {
		// The network may be to blame, and a client drops what gets a 4xx.
		return nil, route.Errorf(http.StatusServiceUnavailable, "body_incomplete", "the body broke off: %v", err)
	}

	switch encoding := strings.ToLower(r.Header("Content-Encoding")); encoding {
	case "", "identity":
		return raw, nil
	case "gzip", "x-gzip":
		return s.inflate(raw)
	default:
		return raw, invalidBody("the Content-Encoding %.40q is not supported; use gzip", encoding)
	}
}

func invalidBody(format string, args ...any) *route.Error {
	return route.Errorf(http.StatusBadRequest, "invalid_body", format, args...)
}

var inflaters = sync.Pool{New: func() any { return new(gzip.Reader) }}

func (s *Service) inflate(raw *buffer) (*buffer, *route.Error) {
	inflater := inflaters.Get().(*gzip.Reader)
	defer inflaters.Put(inflater)
	source := bytes.NewReader(raw.bytes)
	defer source.Reset(nil)

	var body *buffer
	err := inflater.Reset(source)
	if err == nil {
		body, err = s.readAll(inflater, -1, errInflated)
	}
	refusal, refused := errors.AsType[*route.Error](err)
	if err != nil && !refused {
		return raw, invalidBody("the body is not valid gzip: %v", err)
	}
	s.budget.giveBack(raw)
	return body, refusal
}

// readAll reads r, which has length bytes unless that is -1. The buffer grows with what has come
// and not with what was announced, so a client that sends nothing holds next to nothing.
func (s *Service) readAll(r io.Reader, length int, tooLarge *route.Error) (*buffer, error) {
	limit := length
	if length < 0 {
		limit = event.MaxBodySize
	}
	buf := s.budget.borrow(min(limit, 4<<10))
	for buf != nil {
		var err error
		switch b := buf.bytes; {
		case len(b) == length:
			return buf, nil
		case len(b) == limit:
			if _, err = io.ReadFull(r, make([]byte, 1)); err == nil {
				err = tooLarge
			}
		case len(b) == cap(b):
			larger := s.budget.borrow(min(limit, 4*len(b)))
			if larger != nil {
				larger.bytes = append(larger.bytes, b...)
			}
			s.budget.giveBack(buf)
			buf = larger
		default:
			var n int
			n, err = r.Read(b[len(b):cap(b)])
			buf.bytes = b[:len(b)+n]
		}
		if err == io.EOF {
			return buf, nil
		} else if err != nil {
			s.budget.giveBack(buf)
			return nil, err
		}
	}
	return nil, errBusy
}
