package deliver

import (
	"time"

	"hotpath/internal/events/spool"
	"hotpath/internal/events/step"
	"hotpath/internal/platform/config"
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

// A backlogLimit holds a worker to its sink's max_backlog.
type backlogLimit struct{ *worker }

// bytes is 0 for no limit. A replay has none, since its whole range is a backlog from the start.
func (l backlogLimit) bytes() uint64 {
	if l.isReplay() {
		return 0
	}
	return uint64(l.pipeline.settings.Load().MaxBacklog)
}

func (l backlogLimit) isExceeded() bool {
	limit := l.bytes()
	if limit == 0 {
		return false
	}
	head, _ := l.service.spool.Head()
	return l.service.spool.Bytes(l.ledger.At(), head) > limit && l.ledger.At().Before(l.schedule.bounds().until)
}

// clip draws in the end of a batch so that it takes a quarter of the limit at most. A sink must not
// pass the limit only by gathering a batch, and a promised batch can be given up only whole.
func (l backlogLimit) clip(until spool.Position) spool.Position {
	limit, at := l.bytes()/4, l.ledger.At()
	if limit == 0 {
		return until
	}
	waiting := l.service.spool.Bytes(at, until)
	if waiting <= limit {
		return until
	}
	records := float64(until.Seq-at.Seq) * float64(limit) / float64(waiting)
	return spool.Position{Seq: at.Seq + max(1, uint64(records))}
}

// enforce gives up the oldest events of a sink that is past the limit. The sender must be empty.
// It goes a tenth below the limit, so that this happens in steps and not for each new event.
func (l backlogLimit) enforce() error {
	if !l.isExceeded() {
		return nil
	}
	limit, bounds := l.bytes(), l.schedule.bounds()
	until := spool.Earlier(l.service.spool.Recent(limit-limit/10), bounds.until)
	if !l.ledger.At().Before(until) {
		return nil
	}
	// What was left of a promised batch would be another batch, and might repeat part of it.
	_, promised, _ := l.ledger.Promised()
	until = spool.Later(until, promised)

	var given GivenUp
	err := l.batcher.PassOver(l.ctx, l.chain(bounds.filters, l.ledger.At()), until, func(e *step.Event) {
		receivedAt := time.UnixMilli(e.ReceivedAt).UTC()
		given.add(GivenUp{1, receivedAt, receivedAt})
	})
	if err != nil {
		l.batcher.MoveTo(l.ledger.At())
		return err
	}
	l.moveTo(until)
	if given.Events > 0 {
		l.trouble.giveUp(given)
		l.log.Error("gave up the sink's oldest events, since its backlog is over max_backlog",
			"events", given.Events, "from", given.From, "to", given.To, "max_backlog", config.Size(limit).String())
	}
	return l.save()
}
