package deliver

import (
	"time"

	"hotpath/internal/platform/config"
)

// A Status is how one sink is doing.
type Status struct {
	Name     string     `json:"name"`
	URL      config.URL `json:"url"`
	Required bool       `json:"required"`
	// Removed is set for a sink that a reload has removed, while events from before still wait for it.
	Removed bool `json:"removed,omitzero"`
	// Changing is set while the settings from before a reload deliver the events from before it.
	Changing bool `json:"changing,omitzero"`
	// Untried is set while nothing has shown whether its present settings work.
	Untried bool `json:"untried,omitzero"`
	Backlog
	// Replay is set while a replay to the sink runs.
	Replay *Backlog `json:"replay,omitzero"`
}

// A Backlog is what a loop has yet to do. Its counts include events that a filter will pass over.
type Backlog struct {
	Events        uint64    `json:"backlog_events"`
	Bytes         uint64    `json:"backlog_bytes"`
	OldestWaiting time.Time `json:"oldest_waiting,omitzero"`
	Failing       bool      `json:"failing"`
	// BlockedBy is the messageId of an event that the destination turns down by itself.
	BlockedBy string `json:"blocked_by,omitzero"`
	// LastError stays after the sink has recovered.
	LastError     string    `json:"last_error,omitzero"`
	LastErrorTime time.Time `json:"last_error_time,omitzero"`
	// Lost counts the events that were missing from the spool. It and GivenUp count from the start.
	Lost    uint64  `json:"lost_events,omitzero"`
	GivenUp GivenUp `json:"given_up,omitzero"`
}

// Status reports on every sink, in the order of the settings, and then on the removed ones.
func (s *Service) Status() []Status {
	feeds := s.allFeeds()
	all := make([]Status, len(feeds))
	for i, f := range feeds {
		all[i] = f.status()
	}
	return all
}

func (f *feed) status() Status {
	settings := f.settings.Load()
	status := Status{Name: settings.Name, URL: settings.URL, Required: settings.Required, Backlog: f.own.backlog()}
	f.addTrial(&status)
	if replay := f.replay.Load(); replay != nil {
		status.Replay = new(replay.backlog())
	}
	f.own.service.mu.Lock()
	defer f.own.service.mu.Unlock()
	status.Removed = f.own.course.end != nil
	status.Changing = len(f.own.course.successors) > 0
	return status
}

func (l *loop) backlog() Backlog {
	until, _ := l.service.spool.Head()
	if end := l.end(); end != nil {
		until = *end
	}
	p := l.progress.get()
	b := Backlog{
		OldestWaiting: p.oldest, Failing: p.failing, BlockedBy: p.blockedBy, LastErrorTime: p.errTime,
		Lost: p.lost, GivenUp: p.givenUp,
	}
	if p.at.Before(until) {
		b.Events, b.Bytes = until.Seq-p.at.Seq, l.service.spool.Bytes(p.at, until)
	}
	if p.err != nil {
		b.LastError = p.err.Error()
	}
	return b
}
