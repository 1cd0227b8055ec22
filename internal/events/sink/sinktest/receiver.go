package sinktest

import (
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"

	"github.com/tidwall/gjson"

	"hotpath/internal/testbed"
)

// A Receiver is the far end of a webhook.
type Receiver struct {
	*httptest.Server

	mu       sync.Mutex
	requests []Request
	lines    []string
}

// A Request is what a Receiver was sent.
type Request struct {
	Method, Host string
	Header       http.Header
	Body         string
	// Number counts from 1.
	Number int
}

// Lines are the events in the request's batch.
func (r Request) Lines() (lines []string) {
	for _, e := range gjson.Get(r.Body, "batch").Array() {
		lines = append(lines, e.Raw)
	}
	return lines
}

// NewReceiver returns a receiver that is yet to be started. It answers with the status that judge
// returns, which may also set headers, and keeps the events if that is 200.
func NewReceiver(t testbed.T, judge func(r Request, reply http.Header) int) *Receiver {
	v := new(Receiver)
	v.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return
		}
		v.mu.Lock()
		defer v.mu.Unlock()
		request := Request{r.Method, r.Host, r.Header, string(body), len(v.requests) + 1}
		v.requests = append(v.requests, request)
		status := judge(request, w.Header())
		w.WriteHeader(status)
		if status == http.StatusOK {
			v.lines = append(v.lines, request.Lines()...)
			_, _ = io.WriteString(w, `{"success":true}`)
		}
	}))
	t.Cleanup(v.Close)
	return v
}

// StartReceiver is NewReceiver, started without TLS.
func StartReceiver(t testbed.T, judge func(r Request, reply http.Header) int) *Receiver {
	v := NewReceiver(t, judge)
	v.Start()
	return v
}

// Always is a judge with one answer.
func Always(status int) func(Request, http.Header) int {
	return func(Request, http.Header) int { return status }
}

// UpTo is a judge that answers 413 to a body of more than size bytes.
func UpTo(size int) func(Request, http.Header) int {
	return func(r Request, _ http.Header) int {
		if len(r.Body) > size {
			return http.StatusRequestEntityTooLarge
		}
		return http.StatusOK
	}
}

// Requests returns all requests, refused ones too.
func (v *Receiver) Requests() []Request {
	v.mu.Lock()
	defer v.mu.Unlock()
	return slices.Clone(v.requests)
}

// Lines returns the events that were taken.
func (v *Receiver) Lines() []string {
	v.mu.Lock()
	defer v.mu.Unlock()
	return slices.Clone(v.lines)
}
