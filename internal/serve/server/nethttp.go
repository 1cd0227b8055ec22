package server

import (
	"bufio"
	"io"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"time"

	"hotpath/internal/platform/route"
	"hotpath/internal/platform/tracing"
)

// handler is what net/http runs: the same routes as on the fast lane, then the mounts.
func (s *Server) handler(routes table, mounts []route.Mount) (http.Handler, error) {
	if all := s.opts.CatchAll; all != nil {
		return s.metered(s.opts.Metrics.meter(all.Name), all.Handler), nil
	}
	mux, err := newMux(mounts, func(m route.Mount) http.Handler { return s.metered(s.opts.Metrics.meter(m.Name), m.Handler) })
	if err != nil {
		return nil, err
	}
	unmatched := s.metered(s.opts.Metrics.meter("unmatched"), s.refuser(mux))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.ContentLength != 0 {
			_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(s.opts.BodyTimeout))
		}
		if e := routes.find(r.URL.Path); e != nil {
			s.serveRoute(e, w, r)
		} else if _, pattern := mux.Handler(r); pattern != "" {
			mux.ServeHTTP(w, r)
		} else {
			unmatched.ServeHTTP(w, r)
		}
	}), nil
}

// refuser gives the 404s and 405s of mux in our own form.
func (s *Server) refuser(mux *http.ServeMux) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var allowed []string
		for _, method := range []string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete} {
			if _, pattern := mux.Handler(&http.Request{Method: method, Host: r.Host, URL: r.URL}); pattern != "" {
				allowed = append(allowed, method)
			}
		}
		refusal := route.Errorf(http.StatusNotFound, "not_found", "no route has the path %.200q", r.URL.Path)
		if allow := strings.Join(allowed, ", "); allow != "" {
			w.Header().Set("Allow", allow)
			refusal = wrongMethod(r.Method, allow)
		}
		s.noteUnserved(&route.Request{Method: r.Method, Path: r.URL.Path, Query: r.URL.RawQuery, Fields: fields(r.Header)}, refusal).Send(w)
	})
}

func (s *Server) serveRoute(e *entry, w http.ResponseWriter, r *http.Request) {
	start := time.Now()
	request := route.Request{Method: r.Method, Path: r.URL.Path, Query: r.URL.RawQuery, Fields: fields(r.Header), Length: r.ContentLength}
	request.Body = interruptibleBody{r.Body, w}
	request.Client = s.client(peerOf(r), r.Host, request.Fields)
	var reply route.Reply
	s.dispatch(e, &reply, &request)
	took := time.Since(start)
	s.closeIfDraining(w.Header())
	now := start.Add(took)
	_ = http.NewResponseController(w).SetWriteDeadline(now.Add(s.opts.WriteTimeout))
	w.Header().Set("Date", httpDate(now))
	reply.Send(w)
	reply.Finish()
	s.recordRoute(e, &request, reply.Status, took)
	if reply.Stream != nil {
		s.streams.Follow(w, r, reply.Stream)
	}
}

// An interruptibleBody is a body from net/http as a route.Interrupter.
type interruptibleBody struct {
	io.Reader
	w http.ResponseWriter
}

func (b interruptibleBody) Interrupt() {
	_ = http.NewResponseController(b.w).SetReadDeadline(time.Unix(1, 0))
}

// metered gives a mounted handler its client and its span, and counts its replies.
func (s *Server) metered(m *meter, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		start := time.Now()
		var forwarded []route.Field
		if len(s.routing.Load().trustedProxies) > 0 {
			forwarded = fields(r.Header)
		}
		client := s.client(peerOf(r), r.Host, forwarded)
		recorder := &statusRecorder{ResponseWriter: w, server: s}
		ctx := route.WithClient(r.Context(), client)
		var note route.Note
		if s.routing.Load().accessLog {
			note.Attributes = route.RequestID(r.Header.Get(route.RequestIDHeader))
			ctx = route.WithNote(ctx, &note)
		}
		ctx, span := tracing.Serve(ctx, r, client.Scheme)
		defer func() {
			span.EndServing(recorder.status)
			s.record(m, r.Method, r.URL.Path, client.Addr, recorder.status, time.Since(start), note.Attributes...)
		}()
		next.ServeHTTP(recorder, r.WithContext(ctx))
		recorder.commit(http.StatusOK)
	})
}

func (s *Server) closeIfDraining(h http.Header) {
	if s.draining.Load() {
		h.Set("Connection", "close")
	}
}

func peerOf(r *http.Request) netip.Addr {
	peer, _ := netip.ParseAddrPort(r.RemoteAddr)
	return peer.Addr().Unmap()
}

func fields(h http.Header) []route.Field {
	all := make([]route.Field, 0, len(h))
	for name, values := range h {
		for _, value := range values {
			all = append(all, route.Field{Name: name, Value: value})
		}
	}
	return all
}

// A statusRecorder notes the final status, which stays 0 if the handler panics before it has one.
type statusRecorder struct {
	http.ResponseWriter
	server *Server
	status int
}

func (w *statusRecorder) commit(status int) {
	if w.status == 0 && status >= http.StatusOK {
		w.status = status
		w.server.closeIfDraining(w.Header())
	}
}

func (w *statusRecorder) WriteHeader(status int) {
	w.commit(status)
	w.ResponseWriter.WriteHeader(status)
}

func (w *statusRecorder) Write(p []byte) (int, error) {
	w.commit(http.StatusOK)
	return w.ResponseWriter.Write(p)
}

// Flush is for handlers that look for http.Flusher and not through Unwrap.
func (w *statusRecorder) Flush() { _ = w.FlushError() }

func (w *statusRecorder) FlushError() error {
	w.commit(http.StatusOK)
	return http.NewResponseController(w.ResponseWriter).Flush()
}

func (w *statusRecorder) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	c, buffered, err := http.NewResponseController(w.ResponseWriter).Hijack()
	if err == nil {
		w.status = http.StatusSwitchingProtocols
	}
	return c, buffered, err
}

func (w *statusRecorder) Unwrap() http.ResponseWriter { return w.ResponseWriter }
