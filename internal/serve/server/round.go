package server

import (
	"runtime"
	"sync"
	"time"

	"hotpath/internal/platform/route"
)

// A round is the exchanges that one call of a Completer covers. It has a goroutine of its own, which
// does their waiting and then sends their replies.
type round struct {
	completer route.Completer // nil if they only have to be logged
	exchanges []*exchange
	replies   []*route.Reply
}

var spareRounds = sync.Pool{New: func() any { return new(round) }}

// A gathering is rounds that have yet to start. The zero value is empty.
type gathering struct {
	rounds map[route.Completer]*round
}

func (g *gathering) add(x *exchange) {
	completer := x.reply.Postponed.To
	r := g.rounds[completer]
	if r == nil {
		if g.rounds == nil {
			g.rounds = map[route.Completer]*round{}
		}
		r = spareRounds.Get().(*round)
		r.completer, g.rounds[completer] = completer, r
	}
	r.exchanges, r.replies = append(r.exchanges, x), append(r.replies, &x.reply)
}

// start leaves the gathering empty.
func (g *gathering) start(s *Server) {
	for _, r := range g.rounds {
		s.running.Go(func() { r.run(s) })
	}
	clear(g.rounds)
}

// A sharedGathering is for HTTP/2, where each connection is read by a goroutine of its own.
type sharedGathering struct {
	mu      sync.Mutex
	waiting gathering
}

// add has the rounds start once the other connections that are ready have had their turn.
func (g *sharedGathering) add(s *Server, x *exchange) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if len(g.waiting.rounds) == 0 {
		s.running.Go(func() {
			runtime.Gosched()
			g.mu.Lock()
			defer g.mu.Unlock()
			g.waiting.start(s)
		})
	}
	g.waiting.add(x)
}

func (r *round) run(s *Server) {
	if r.completer != nil {
		r.complete(s)
	}
	now := time.Now()
	for i, x := range r.exchanges {
		s.conclude(x, now)
		x.to.send(x, now, i+1 < len(r.exchanges) && r.exchanges[i+1].to == x.to)
	}
	clear(r.exchanges)
	clear(r.replies)
	*r = round{exchanges: r.exchanges[:0], replies: r.replies[:0]}
	spareRounds.Put(r)
}

func (r *round) complete(s *Server) {
	defer func() {
		if cause := recover(); cause != nil {
			s.logPanic(r.exchanges[0].entry, cause)
			for _, w := range r.replies {
				failAfterPanic(w)
			}
		}
	}()
	r.completer.Complete(r.replies)
}
