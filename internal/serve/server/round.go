package server

import (
	"runtime"
	"slices"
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

func newRound(completer route.Completer) *round {
	r := spareRounds.Get().(*round)
	r.completer = completer
	return r
}

func (r *round) add(x *exchange) *round {
	r.exchanges, r.replies = append(r.exchanges, x), append(r.replies, &x.reply)
	return r
}

func (r *round) start(s *Server) { s.running.Go(func() { r.run(s) }) }

// A gathering is rounds that have yet to start. The zero value is empty.
type gathering struct {
	// rounds has one for each Completer, of which there are few.
	rounds []*round
	crowd  crowd
}

func (g *gathering) add(s *Server, x *exchange, from *conn) {
	postponed := &x.reply.Postponed
	if postponed.Alone {
		newRound(postponed.To).add(x).start(s)
		return
	}
	if postponed.To != nil {
		g.crowd.note(&from.counted, x.start)
	}
	at := slices.IndexFunc(g.rounds, func(r *round) bool { return r.completer == postponed.To })
	if at < 0 {
		at, g.rounds = len(g.rounds), append(g.rounds, newRound(postponed.To))
	}
	g.rounds[at].add(x)
}

// startDue reports whether any round lingers. If so, it must be called again after lingerStep.
func (g *gathering) startDue(s *Server) (lingers bool) {
	g.rounds = slices.DeleteFunc(g.rounds, func(r *round) bool {
		if r.completer != nil && g.crowd.isLarge() && len(r.exchanges) < ampleRound && time.Since(r.exchanges[0].start) < maxLinger {
			return false
		}
		r.start(s)
		return true
	})
	return len(g.rounds) > 0
}

// A sharedGathering is for HTTP/2, where each connection is read by a goroutine of its own.
type sharedGathering struct {
	mu      sync.Mutex
	waiting gathering
}

func (g *sharedGathering) add(s *Server, x *exchange, from *conn) {
	g.mu.Lock()
	defer g.mu.Unlock()
	wasEmpty := len(g.waiting.rounds) == 0
	g.waiting.add(s, x, from)
	if wasEmpty && len(g.waiting.rounds) > 0 {
		s.running.Go(func() {
			runtime.Gosched() // The other requests that are ready join first.
			for g.startDue(s) {
				time.Sleep(lingerStep)
			}
		})
	}
}

func (g *sharedGathering) startDue(s *Server) (lingers bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.waiting.startDue(s)
}

func (r *round) run(s *Server) {
	if r.completer != nil {
		r.complete(s)
	}
	now := time.Now()
	for _, x := range r.exchanges {
		s.conclude(x, now)
	}
	for i, x := range r.exchanges {
		x.to.send(x, i+1 < len(r.exchanges) && r.exchanges[i+1].to == x.to)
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
