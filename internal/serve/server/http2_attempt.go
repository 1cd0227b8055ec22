package server

import (
	"net/http"
	"time"

	"hotpath/internal/platform/route"
	"hotpath/internal/serve/server/h2"
)

// attempt is the connection's h2.Attempt.
func (l *http2Lane) attempt(st *h2.Stream, body []byte) bool {
	s, head := l.server, st.Request
	if head.TooLarge {
		return false
	}
	x := newExchange()
	x.arrived.Reset(body)
	x.request = route.Request{Method: head.Method, Path: head.Path, Query: head.Query, Fields: head.Fields, Length: head.Length, Body: &x.arrived}
	x.request.Host, x.to, x.stream = head.Host, l, st
	switch {
	case !s.attempt(x, l.conn.peer):
		x.release()
		return false
	case s.mustWait(x):
		s.postponed.add(s, x, l.conn)
	default:
		s.conclude(x, x.start.Add(time.Since(x.start)))
		l.send(x, true) // The connection is flushed before it is read again.
	}
	return true
}

// send implements replier.
func (l *http2Lane) send(x *exchange, more bool) {
	st, w := x.stream, &x.reply
	head, body := http2Head(w, x.end), w.Body
	if x.request.Method == http.MethodHead || !w.HasBody() {
		body = nil
	}
	if st.ReplyAtOnce(head, body, more) {
		x.release()
		return
	}
	st.Resume(func() {
		st.Reply(head, body, x.end.Add(l.server.opts.WriteTimeout))
		x.release()
	})
}
