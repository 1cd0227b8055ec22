package route

import (
	"context"
	"net/http"
	"strconv"
	"strings"
)

// Send writes the reply through net/http, up to where its Stream would begin.
func (w *Reply) Send(to http.ResponseWriter) {
	for _, f := range w.Fields {
		to.Header().Add(f.Name, f.Value)
	}
	if w.HasBody() && w.Stream == nil {
		to.Header().Set("Content-Length", strconv.Itoa(len(w.Body)))
	}
	to.WriteHeader(w.Status)
	_, _ = to.Write(w.Body) // A client that has gone needs no telling.
}

// HasBody reports whether the reply's status allows a body.
func (w *Reply) HasBody() bool {
	return w.Status != http.StatusNoContent && w.Status != http.StatusNotModified
}

// Send writes the error through net/http.
func (e *Error) Send(to http.ResponseWriter) {
	var w Reply
	w.Fail(e)
	w.Send(to)
}

// SendJSON answers 200 with v through net/http.
func SendJSON(to http.ResponseWriter, v any) {
	var w Reply
	w.JSON(http.StatusOK, Marshal(v))
	w.Send(to)
}

// BearerToken returns the token in the request's Authorization header, or "".
func BearerToken(r *http.Request) string {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return strings.TrimSpace(token)
}

type clientKey struct{}

// WithClient returns a context from which [ClientOf] gets c.
func WithClient(ctx context.Context, c Client) context.Context {
	return context.WithValue(ctx, clientKey{}, c)
}

// ClientOf returns the client of a request that the server passed to a [Mount].
func ClientOf(r *http.Request) Client {
	c, _ := r.Context().Value(clientKey{}).(Client)
	return c
}
