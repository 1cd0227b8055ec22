package server

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net/http"
	"runtime/debug"
	"strconv"
	"time"

	"hotpath/internal/platform/route"
	"hotpath/internal/serve/server/h2"
	"hotpath/internal/serve/server/poller"
)

// An http2Lane answers every request on an HTTP/2 connection. It is also that connection's h2.Socket.
type http2Lane struct {
	*tls.Conn
	server *Server
	conn   *conn
}

func (l *http2Lane) Backlogged() bool         { return l.conn.eager.Backlogged() }
func (l *http2Lane) CatchUp() error           { return l.conn.eager.CatchUp() }
func (l *http2Lane) MarkIdle(since time.Time) { l.conn.markIdle(since) }
func (l *http2Lane) MarkBusy()                { l.conn.markBusy() }
func (l *http2Lane) NoteEviction()            { l.server.noteEviction() }

// Abort leaves the connection in its set, so that Shutdown still waits for its handlers.
func (l *http2Lane) Abort() { _ = l.conn.TCPConn.Close() }

func (s *Server) serveHTTP2(c *conn, secure *tls.Conn) {
	defer c.Close()
	c.writeEagerly(s.opts.WriteTimeout)
	c.frames = poller.NewReader(c.TCPConn)
	l := &http2Lane{Conn: secure, server: s, conn: c}
	session := h2.NewConn(l, &s.http2, l.answer)
	session.SetAttempt(l.attempt)

	// Drain and Shutdown set their flags and then look for sessions, so one side sees the other.
	c.http2.Store(session)
	if s.conns.idleOver.Load() {
		session.Shutdown()
	} else if s.draining.Load() {
		session.Drain()
	}
	if err := session.Serve(); err != nil {
		s.opts.Log.Debug("closed an HTTP/2 connection", "peer", s.forLog(c.peer), "error", err)
	}
}

func (l *http2Lane) answer(st *h2.Stream) {
	routing := l.server.routing.Load()
	if st.Request.TooLarge {
		var w route.Reply
		w.Fail(route.Errorf(http.StatusRequestHeaderFieldsTooLarge, "headers_too_large", "the request's headers are over %d KiB", maxHeaderBytes>>10))
		l.reply(st, &w, time.Now())
		return
	}
	if st.Request.Target == "*" && st.Request.Method == http.MethodOptions { // net/http answers this by itself too.
		l.reply(st, &route.Reply{Status: http.StatusOK}, time.Now())
		return
	}
	if entry := routing.routes.find(st.Request.Path); entry != nil {
		l.answerRoute(st, entry)
	} else {
		l.answerMount(st, routing.handler)
	}
}

func (l *http2Lane) answerRoute(st *h2.Stream, entry *entry) {
	start := time.Now()
	head := st.Request
	x := newExchange()
	r, w := &x.request, &x.reply
	x.stream, x.arriving = st, wholeBody{st, head.Length}
	*r = route.Request{Method: head.Method, Path: head.Path, Query: head.Query, Fields: head.Fields, Length: head.Length, Body: &x.arriving}
	r.Client = l.server.client(l.conn.peer, head.Host, head.Fields)
	if head.Length != 0 {
		st.SetReadDeadline(start.Add(l.server.opts.BodyTimeout))
	}

	l.server.dispatch(entry, w, r)

	took := time.Since(start)
	l.server.recordRoute(entry, r, w.Status, took)
	l.reply(st, w, start.Add(took))
	x.release()
}

func (l *http2Lane) reply(st *h2.Stream, w *route.Reply, now time.Time) {
	defer w.Finish()
	head := http2Head(w, now)
	deadline := now.Add(l.server.opts.WriteTimeout)
	switch {
	case st.Request.Method == http.MethodHead || !w.HasBody():
		if w.Stream != nil {
			w.Stream.Close()
		}
		st.Reply(head, nil, deadline)
	case w.Stream != nil:
		l.server.streams.Multiplex(st, head, w.Body, w.Stream)
	default:
		st.Reply(head, w.Body, deadline)
	}
}

func http2Head(w *route.Reply, now time.Time) h2.Head {
	if w.HasBody() && w.Stream == nil {
		w.Add("Content-Length", strconv.Itoa(len(w.Body)))
	}
	return h2.Head{Status: w.Status, Fields: w.Fields, Date: httpDate(now)}
}

// A wholeBody holds back its last bytes until the request has ended. A route's handler stops reading
// at the Content-Length, and would otherwise accept a request that turns out to be longer.
type wholeBody struct {
	*h2.Stream
	left int64 // negative if not known
}

func (b *wholeBody) Read(p []byte) (int, error) {
	n, err := b.Stream.Read(p)
	b.left -= int64(n)
	if b.left != 0 || err != nil {
		return n, err
	}
	_, err = b.Stream.Read(nil)
	if !errors.Is(err, io.EOF) {
		return 0, err
	}
	return n, io.EOF
}

// answerMount runs a handler that was written for net/http.
func (l *http2Lane) answerMount(st *h2.Stream, handler http.Handler) {
	r, err := st.HTTPRequest()
	if err != nil {
		st.Reset()
		return
	}
	r.RemoteAddr = l.RemoteAddr().String()
	r.TLS = new(l.ConnectionState())
	// ReverseProxy aborts a reply that broke off only if it finds the server here.
	ctx := context.WithValue(context.Background(), http.ServerContextKey, l.server.http)
	ctx = context.WithValue(ctx, http.LocalAddrContextKey, l.LocalAddr())
	ctx, cancel := context.WithCancel(ctx)
	st.OnClose(cancel)
	r = r.WithContext(ctx)

	defer func() {
		cause := recover()
		if cause != nil && cause != http.ErrAbortHandler { //nolint:errorlint // net/http compares it so.
			l.server.opts.Log.Error("handler panicked", "panic", cause, "stack", string(debug.Stack()))
		}
		st.Reset() // It does nothing to a stream whose reply has ended.
		if r.MultipartForm != nil {
			_ = r.MultipartForm.RemoveAll()
		}
	}()
	w := h2.NewResponseWriter(st)
	handler.ServeHTTP(w, r)
	w.Finish(l.server.opts.WriteTimeout)
}
