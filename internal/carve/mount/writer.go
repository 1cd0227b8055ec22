package mount

import (
	"bufio"
	"net"
	"net/http"

	"hotpath/internal/platform/route"
)

// A watchedWriter notes whether a reply has started. It has Flush and Hijack because RPC and
// WebSocket libraries look for them on the writer itself.
type watchedWriter struct {
	http.ResponseWriter
	started bool
}

func (w *watchedWriter) WriteHeader(status int) {
	w.started = w.started || status >= http.StatusOK
	w.ResponseWriter.WriteHeader(status)
}

func (w *watchedWriter) Write(p []byte) (int, error) {
	w.started = true
	return w.ResponseWriter.Write(p)
}

func (w *watchedWriter) Flush() { _ = w.FlushError() }

func (w *watchedWriter) FlushError() error {
	w.started = true
	return http.NewResponseController(w.ResponseWriter).Flush()
}

func (w *watchedWriter) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	w.started = true
	return http.NewResponseController(w.ResponseWriter).Hijack()
}

func (w *watchedWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

// replace answers with e, and without the headers that the handler meant for another reply.
func (w *watchedWriter) replace(e *route.Error) {
	clear(w.Header())
	e.Send(w)
}
