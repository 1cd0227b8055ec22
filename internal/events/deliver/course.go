package deliver

import (
	"slices"
	"time"

	"hotpath/internal/events/spool"
)

// A course is what reloads have planned for a loop. Service.mu guards it.
type course struct {
	filters filters
	// hold is set while a reload is being prepared. It is not yet known which settings the records
	// from there on belong to, so the loop leaves them alone.
	hold *spool.Position
	// end is where a removed sink, or a replay, is done.
	end *spool.Position
	// successors are waiting to take over, in order.
	successors []successor
}

// A successor is a changed sink, for the records from a position on.
type successor struct {
	from spool.Position
	*destination
}

// A horizon is how far a loop may read for now.
type horizon struct {
	until   spool.Position
	filters filters
	// cut means that the present destination gets nothing beyond until, and last that no other does.
	cut, last bool
	// One of these is closed when there is a new horizon.
	grown, replanned <-chan struct{}
}

func (l *loop) horizon() horizon {
	// Asked before the head is read, or the last events could slip in between the two.
	finishing := l.service.finishing.Err() != nil

	// The head is read under the lock, as it is for a hold, so that no loop is ever past its hold.
	l.service.mu.Lock()
	defer l.service.mu.Unlock()
	c := &l.course
	h := horizon{filters: c.filters, replanned: l.service.replanned, cut: finishing, last: finishing}
	h.until, h.grown = l.service.spool.Head()
	if c.hold != nil {
		h.until, h.grown = *c.hold, nil
	}
	if c.end != nil {
		h.until, h.cut, h.last = earlier(*c.end, h.until), true, true
	}
	if len(c.successors) > 0 {
		h.until, h.cut, h.last = earlier(c.successors[0].from, h.until), true, false
	}
	return h
}

func earlier(a, b spool.Position) spool.Position { return spool.Position{Seq: min(a.Seq, b.Seq)} }
func later(a, b spool.Position) spool.Position   { return spool.Position{Seq: max(a.Seq, b.Seq)} }

func (l *loop) end() *spool.Position {
	l.service.mu.Lock()
	defer l.service.mu.Unlock()
	return l.course.end
}

// announceReplan is called with the lock held.
func (s *Service) announceReplan() {
	close(s.replanned)
	s.replanned = make(chan struct{})
}

// addSuccessor is called with Service.mu held. A loop that is failing hands over at once.
func (l *loop) addSuccessor(next successor) {
	l.course.successors = append(l.course.successors, next)
	if !l.progress.get().failing {
		return
	}
	for i := range l.course.successors {
		l.course.successors[i].from = spool.Position{}
	}
	time.AfterFunc(flushGrace, l.destination.interrupt)
}

// handOver moves on to the latest successor that is due, or with early to the latest of all. It
// reports whether there was one.
func (l *loop) handOver(early bool) bool {
	l.service.mu.Lock()
	waiting := l.course.successors
	due := slices.IndexFunc(waiting, func(next successor) bool { return !early && l.mark.At.Before(next.from) })
	if due < 0 {
		due = len(waiting)
	}
	l.course.successors = waiting[due:]
	l.service.mu.Unlock()
	if due == 0 {
		return false
	}
	for _, next := range waiting[:due] {
		l.use(next.destination)
	}
	l.format = l.destination.format()
	l.notBefore = time.Time{}
	l.failures = 0
	if !l.isReplay {
		l.feed.beginTrial(l.destination.settings)
	}
	l.log.Info("the sink's new settings have taken over")
	return true
}
