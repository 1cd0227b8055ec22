package server

import (
	"bytes"
	"net/netip"
	"sync"
	"time"

	"hotpath/internal/platform/route"
	"hotpath/internal/serve/server/h2"
)

// An exchange is a request and its reply, in one allocation that is used again.
type exchange struct {
	request route.Request
	reply   route.Reply
	// The request's body is one of these.
	arrived  bytes.Reader
	arriving wholeBody
	// stream is set over HTTP/2, and owns the request's Fields.
	stream *h2.Stream

	// These are for one that is given to an Attempt.
	entry      *entry
	start, end time.Time
	to         replier
	// isLast says that the client asked to close the connection.
	isLast bool
}

// A replier is where an attempted request came from.
type replier interface {
	// send sends the reply without waiting for the client, and releases x. more says that the caller
	// has another reply for the same connection.
	send(x *exchange, more bool)
}

var exchanges = sync.Pool{New: func() any { return new(exchange) }}

func newExchange() *exchange { return exchanges.Get().(*exchange) }

func (x *exchange) release() {
	x.reply.Finish()
	if x.stream != nil {
		x.request.Fields = nil
	}
	*x = exchange{request: route.Request{Fields: x.request.Fields[:0]}, reply: route.Reply{Fields: x.reply.Fields[:0]}}
	exchanges.Put(x)
}

// attempt is dispatch for a goroutine that may not wait. If it returns true, conclude must follow.
func (s *Server) attempt(x *exchange, peer netip.Addr) (taken bool) {
	r, w := &x.request, &x.reply
	e := s.routing.Load().routes.find(r.Path)
	if e == nil || e.Attempt == nil {
		return false
	}
	x.entry, x.start = e, time.Now()
	var isUnlisted bool
	r.Client, isUnlisted = s.identify(peer, r.Host, r.Fields)
	defer func() {
		if cause := recover(); cause != nil {
			s.logPanic(e, cause)
			failAfterPanic(w)
			taken = true
		}
		if taken && isUnlisted { // Otherwise it is counted when its handler gets it.
			s.opts.Metrics.unlisted.add(peer)
		}
	}()
	return !s.admits(e, w, r) || e.Attempt(w, r)
}

// mustWait reports whether an attempted exchange needs a round. Writing to the log can block, too.
func (s *Server) mustWait(x *exchange) bool {
	return x.reply.Postponed.To != nil || s.routing.Load().accessLog
}

// conclude comes between an attempted exchange's reply being ready and being sent.
func (s *Server) conclude(x *exchange, now time.Time) {
	e, r := x.entry, &x.request
	x.end = now
	e.allowOrigin(&x.reply, r)
	s.recordRoute(e, r, x.reply.Status, now.Sub(x.start))
}
