package deliver

import (
	"time"

	"hotpath/internal/events/spool"
)

// backlogInterval is how often a failing sink's backlog is held against max_backlog.
const backlogInterval = 250 * time.Millisecond

// GivenUp sums up the events that a sink has given up for max_backlog.
type GivenUp struct {
	Events uint64 `json:"events"`
	// From and To are the earliest and the latest receivedAt among them.
	From time.Time `json:"from"`
	To   time.Time `json:"to"`
}

func (g *GivenUp) add(more GivenUp) {
	if g.Events == 0 || more.From.Before(g.From) {
		g.From = more.From
	}
	if more.To.After(g.To) {
		g.To = more.To
	}
	g.Events += more.Events
}

// isOverBacklog is false for a replay, whose whole range is a backlog from the start.
func (l *loop) isOverBacklog() bool {
	limit := uint64(l.feed.settings.Load().MaxBacklog)
	if limit == 0 || l.isReplay {
		return false
	}
	head, _ := l.service.spool.Head()
	return l.service.spool.Bytes(l.mark.At, head) > limit && l.mark.At.Before(l.horizon().until)
}

// limitBatch draws in the horizon so that a batch takes a quarter of max_backlog at most, and
// reports whether it had to. A sink must not pass the limit only by gathering a batch, and a promised
// batch can be given up only whole.
func (l *loop) limitBatch(h *horizon) bool {
	limit := uint64(l.feed.settings.Load().MaxBacklog) / 4
	if limit == 0 || l.isReplay {
		return false
	}
	waiting := l.service.spool.Bytes(l.mark.At, h.until)
	if waiting <= limit {
		return false
	}
	records := float64(h.until.Seq-l.mark.At.Seq) * float64(limit) / float64(waiting)
	h.until.Seq = l.mark.At.Seq + max(1, uint64(records))
	return true
}

// limitBacklog gives up the oldest events of a sink that is past max_backlog. The sink must be empty.
// It goes a tenth below the limit, so that this happens in steps and not for each new event.
func (l *loop) limitBacklog() error {
	if !l.isOverBacklog() {
		return nil
	}
	limit := l.feed.settings.Load().MaxBacklog
	h := l.horizon()
	until := earlier(l.service.spool.Recent(uint64(limit-limit/10)), h.until)
	if !l.mark.At.Before(until) {
		return nil
	}
	// What was left of a promised batch would be another batch, and might repeat part of it.
	until = later(until, l.mark.Promised)

	given, err := l.tally(until, &h.filters)
	if err != nil {
		l.reader.MoveTo(l.mark.At)
		return err
	}
	l.moveTo(until)
	l.blocked = nil
	if given.Events > 0 {
		l.feed.counters.givenUp.Add(float64(given.Events))
		l.progress.update(func(s *progressState) {
			s.givenUp.add(given)
			s.blockedBy = ""
		})
		l.log.Error("gave up the sink's oldest events, since its backlog is over max_backlog",
			"events", given.Events, "from", given.From, "to", given.To, "max_backlog", limit.String())
	}
	return l.save()
}

// tally reads on to until, and sums up what the sink would have been sent.
func (l *loop) tally(until spool.Position, f *filters) (sum GivenUp, err error) {
	for l.ctx.Err() == nil {
		entry, ok, err := l.next(until)
		if !ok {
			return sum, err
		}
		r, wanted := l.admit(&entry, f)
		if wanted && l.isUnsent(r.Seq) && !l.isErased(&entry, r.Line) {
			sum.add(GivenUp{1, r.Time.UTC(), r.Time.UTC()})
		}
	}
	return sum, l.ctx.Err()
}
