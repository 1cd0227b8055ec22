package h2

import (
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/net/http/httpguts"

	"hotpath/internal/platform/route"
)

// A Request is the head of a well-formed request. Its strings may be kept; it and Fields may not.
type Request struct {
	Method, Scheme, Host string
	// Target is as sent. Path is its unescaped path, and Query what follows the "?".
	Target, Path, Query string
	// Fields have names in lower case, and leave out Host.
	Fields []route.Field
	// Length is that of the body, or -1 if it is not known.
	Length int64
	// TooLarge is true if the headers were over the limit. Nothing else here can then be trusted.
	TooLarge bool

	expectsContinue bool
}

var requests = sync.Pool{New: func() any { return new(Request) }}

func newRequest() *Request { return requests.Get().(*Request) }

// maxPooledFields keeps the room of one long head from passing on to ordinary ones.
const maxPooledFields = 64

func (r *Request) release() {
	if cap(r.Fields) > maxPooledFields {
		return
	}
	clear(r.Fields)
	*r = Request{Fields: r.Fields[:0]}
	requests.Put(r)
}

// complete works out the rest from the pseudo-headers and fields, or says why they are malformed.
func (r *Request) complete(hasBody bool) error {
	r.Length = -1
	if r.TooLarge {
		return nil
	}
	if err := r.readFields(); err != nil {
		return err
	}
	if !hasBody {
		if r.Length > 0 {
			return errors.New("the request has a Content-Length and no body")
		}
		r.Length = 0
	}
	if !httpguts.ValidHostHeader(r.Host) {
		return errors.New("the host is invalid")
	}
	if !httpguts.ValidHeaderFieldName(r.Method) {
		return errors.New("the method is missing or invalid")
	}
	return r.readTarget()
}

func (r *Request) readFields() error {
	hostAt := -1
	for i, f := range r.Fields {
		switch f.Name {
		case "host":
			if hostAt >= 0 || r.Host != "" && r.Host != f.Value {
				return errors.New("the request names two hosts")
			}
			r.Host, hostAt = f.Value, i
		case "content-length":
			length, err := strconv.ParseUint(f.Value, 10, 63)
			if err != nil || r.Length >= 0 && r.Length != int64(length) {
				return errors.New("the Content-Length is not one number")
			}
			r.Length = int64(length)
		case "expect":
			r.expectsContinue = r.expectsContinue || httpguts.HeaderValuesContainsToken([]string{f.Value}, "100-continue")
		}
	}
	if hostAt >= 0 {
		r.Fields = slices.Delete(r.Fields, hostAt, hostAt+1)
	}
	return nil
}

func (r *Request) readTarget() error {
	switch {
	case r.Method == http.MethodConnect:
		if r.Target != "" || r.Scheme != "" || r.Host == "" {
			return errors.New("CONNECT takes a host, and no scheme or path")
		}
		return nil
	case r.Scheme != "https" && r.Scheme != "http":
		return errors.New("the scheme is not https or http")
	case !strings.HasPrefix(r.Target, "/") && r.Target != "*":
		return errors.New("the path does not start with a slash")
	case strings.Contains(r.Target, "\t"): // the one control character that a header may have
		return errors.New("the path has a tab")
	}
	var err error
	r.Path, r.Query, _ = strings.Cut(r.Target, "?")
	r.Path, err = url.PathUnescape(r.Path)
	return err
}
