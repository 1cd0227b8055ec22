// Package route has the request, reply and error types that the server and the parts share.
// A [Handler] written against them runs both on the fast lane and under net/http.
package route

import (
	"io"
	"net/http"
	"net/netip"
	"strings"
)

// A Handler fills w with the answer to r. It keeps neither after it returns.
type Handler func(w *Reply, r *Request)

// A Route is a path that the fast lane may answer.
type Route struct {
	// Name labels the route's metrics. Several routes may share one.
	Name string
	// Path is matched whole, with or without one trailing slash. Ending in "/*", it is a prefix.
	Path string
	// LogAs, if set, stands for the path in the access log, because the path holds a key.
	LogAs string
	// Methods are those that the handler takes; others get 405. GET does not imply HEAD.
	Methods []string
	// CORS opens the route to every origin: the server answers preflights and marks every reply.
	CORS bool
	// Credentials extends CORS to requests that carry cookies, as every beacon does. It is only for
	// routes that read none.
	Credentials bool
	// Alias marks a second name for a route, which is left out if a Mount has a use for the path.
	Alias bool
	// NotFound marks a prefix whose handler only explains a 404.
	NotFound bool
	Handler  Handler
	// Attempt, if set, may be given a request before Handler is, and must answer as that would.
	Attempt Attempt
}

// A Mount is a handler that needs all of net/http, such as cancellation or a streamed reply.
type Mount struct {
	// Name labels the handler's metrics.
	Name string
	// Pattern has the syntax of http.ServeMux.
	Pattern string
	Handler http.Handler
}

// A Field is one header line.
type Field struct{ Name, Value string }

// A Request is an HTTP request. Its strings may be kept; Fields and Body may not.
type Request struct {
	Method string
	// Path is unescaped.
	Path string
	// Query is as sent, without the "?".
	Query  string
	Fields []Field
	// Length is that of the body, or -1 if it is not known.
	Length int64
	// Body fails with os.ErrDeadlineExceeded if the client is too slow. The server's bodies are
	// also an [Interrupter].
	Body io.Reader
	Client
}

// An Interrupter is a request's body for which the handler can stop waiting.
type Interrupter interface {
	// Interrupt makes a Read that waits for the client fail with os.ErrDeadlineExceeded, now or
	// later. It does not block, and any goroutine may call it until the handler returns.
	Interrupt()
}

// A Client is who sent a request and what they asked for, seen through any trusted proxies.
type Client struct {
	Addr   netip.Addr
	Scheme string
	Host   string
	// Claimed, if valid, is who a proxy that is not trusted says that the client is. No limit may go by it.
	Claimed netip.Addr
}

// Visitor is the best guess at the client's address, for where a false one does no harm.
func (c *Client) Visitor() netip.Addr {
	if c.Claimed.IsValid() {
		return c.Claimed
	}
	return c.Addr
}

// Header returns the first value of the named header, or "".
func (r *Request) Header(name string) string {
	for _, f := range r.Fields {
		if len(f.Name) == len(name) && strings.EqualFold(f.Name, name) {
			return f.Value
		}
	}
	return ""
}

// A Reply is an HTTP response. The server adds Date and Content-Length, and leaves the body
// out for HEAD.
type Reply struct {
	Status int
	Fields []Field
	// Body is only read, so replies may share one.
	Body []byte
	// Stream, if set, follows Body. The reply then has no Content-Length.
	Stream Stream
	// Sent, if set, is called once, when the server has written Body or has given up.
	Sent func()
	// Postponed may be set only by an [Attempt].
	Postponed Postponed
}

// Finish is how the server says that it no longer needs Body.
func (w *Reply) Finish() {
	if w.Sent != nil {
		w.Sent()
	}
	w.Body, w.Sent = nil, nil
}

// Add adds a header.
func (w *Reply) Add(name, value string) { w.Fields = append(w.Fields, Field{name, value}) }

// JSON answers with a body that is already JSON.
func (w *Reply) JSON(status int, body []byte) {
	w.Status, w.Body = status, body
	w.Add("Content-Type", "application/json")
}
