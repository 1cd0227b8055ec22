package carve

import (
	"bytes"
	"context"
	"io"
	"net/http"
)

type readCloser struct {
	io.Reader
	io.Closer
}

// readAhead reads a body of up to limit bytes. If it is longer, whole is false. Either way, what it
// returns reads as the body would have.
func readAhead(body io.ReadCloser, limit int64) (data []byte, replay io.ReadCloser, whole bool, err error) {
	data, err = io.ReadAll(io.LimitReader(body, limit+1))
	if int64(len(data)) > limit {
		return nil, readCloser{io.MultiReader(bytes.NewReader(data), body), body}, false, err
	}
	return data, readCloser{bytes.NewReader(data), body}, true, err
}

// keepBody makes a request one that can be sent again, unless its body is over limit.
func keepBody(r *http.Request, limit int64) (data []byte, kept bool, err error) {
	if r.ContentLength > limit {
		return nil, false, nil
	}
	if r.Body != nil {
		data, r.Body, kept, err = readAhead(r.Body, limit)
		if !kept || err != nil {
			return nil, false, err
		}
	}
	r.GetBody = func() (io.ReadCloser, error) {
		if len(data) == 0 {
			return http.NoBody, nil
		}
		return io.NopCloser(bytes.NewReader(data)), nil
	}
	r.Body, _ = r.GetBody()
	return data, true, nil
}

// sendOnlyOnce takes back the leave to repeat a request that keepBody gave.
func sendOnlyOnce(r *http.Request) {
	r.GetBody = nil
	if r.Body == http.NoBody {
		r.Body = nil
	}
}

// again returns a copy of r whose body, if it was kept, starts afresh.
func again(ctx context.Context, r *http.Request) *http.Request {
	r = r.Clone(ctx)
	if r.GetBody != nil {
		r.Body, _ = r.GetBody()
	}
	return r
}

// A tap keeps a copy of a reply's body as the user reads it.
type tap struct {
	io.ReadCloser
	limit int64
	// done is called once, by Close. Unless the body was read whole and fit, whole is false.
	done func(data []byte, whole bool)

	data            []byte
	ended, overflow bool
}

func (t *tap) Read(p []byte) (int, error) {
	n, err := t.ReadCloser.Read(p)
	t.overflow = t.overflow || int64(len(t.data)+n) > t.limit
	if t.overflow {
		t.data = nil
	} else {
		t.data = append(t.data, p[:n]...)
	}
	t.ended = err == io.EOF
	return n, err
}

func (t *tap) Close() error {
	if done := t.done; done != nil {
		t.done = nil
		done(t.data, t.ended && !t.overflow)
	}
	return t.ReadCloser.Close()
}
