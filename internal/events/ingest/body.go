package ingest

import (
	"errors"
	"net/http"
	"os"
	"strings"

	"hotpath/internal/events/event"
	"hotpath/internal/events/ingest/budget"
	"hotpath/internal/platform/route"
)

var (
	errBusy     = route.Errorf(http.StatusServiceUnavailable, "busy", "too many bytes are in flight; the limit is ingest.max_in_flight")
	errEvicted  = route.Errorf(http.StatusServiceUnavailable, "body_timeout", "the body came too slowly while other requests needed its memory")
	errTimeout  = route.Errorf(http.StatusServiceUnavailable, "body_timeout", "the body did not arrive within body_timeout")
	errTooLarge = route.Errorf(http.StatusRequestEntityTooLarge, "too_large", "the body is over %d MiB", event.MaxBodySize>>20)
)

func invalidBody(format string, args ...any) *route.Error {
	return route.Errorf(http.StatusBadRequest, "invalid_body", format, args...)
}

// readBody leaves the request's body in sub.body, decompressed. With a 400 it leaves it as it came.
func (sub *submission) readBody(r *route.Request) *route.Error {
	if refusal := sub.receive(r); refusal != nil {
		return refusal
	}
	return sub.decode(r)
}

// replaceBody is for a route that makes its event's JSON itself.
func (sub *submission) replaceBody(body []byte) *route.Error {
	sub.loan.GiveBack(sub.body)
	sub.body = sub.loan.Borrow(len(body))
	if sub.body == nil {
		return errBusy
	}
	sub.body.Bytes = append(sub.body.Bytes, body...)
	return nil
}

// decode undoes the body's Content-Encoding.
func (sub *submission) decode(r *route.Request) *route.Error {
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
	sub.body, err = sub.loan.Receive(r.Body, int(r.Length), event.MaxBodySize)
	switch {
	case err == nil:
		return nil
	case errors.Is(err, budget.ErrEvicted):
		return errEvicted
	case errors.Is(err, budget.ErrExhausted):
		return errBusy
	case errors.Is(err, budget.ErrOverLimit):
		return errTooLarge
	case errors.Is(err, os.ErrDeadlineExceeded):
		return errTimeout
	}
	// The network may be to blame, and a client drops what gets a 4xx.
	return route.Errorf(http.StatusServiceUnavailable, "body_incomplete", "the body broke off: %v", err)
}
