package deliver

import (
	"time"

	"hotpath/internal/events/spool"
	"hotpath/internal/platform/config"
)

// A Status is how one sink is doing.
type Status struct {
	Name     string     `json:"name"`
	URL      config.URL `json:"url"`
	Required bool       `json:"required"`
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
	// LastError stays after the sink has recovered.
	LastError     string    `json:"last_error,omitzero"`
	LastErrorTime time.Time `json:"last_error_time,omitzero"`
}

// Status reports on every sink, in the order of the settings.
func (s *Service) Status() []Status {
	all := make([]Status, len(s.loops))
	head, _ := s.spool.Head()
	for i, l := range s.loops {
		all[i] = Status{Name: l.target.Name, URL: l.target.URL, Required: l.target.Required, Backlog: l.backlog(head)}
		if run := s.replayOf(l); run != nil {
			all[i].Replay = new(run.backlog(run.replay.until()))
		}
	}
	return all
}

func (l *loop) backlog(end spool.Position) Backlog {
	p := l.progress.get()
	b := Backlog{OldestWaiting: p.oldest, Failing: p.failing, LastErrorTime: p.errTime}
	if p.at.Before(end) {
		b.Events, b.Bytes = end.Seq-p.at.Seq, l.spool.Bytes(p.at, end)
	}
	if p.err != nil {
		b.LastError = p.err.Error()
	}
	return b
}
