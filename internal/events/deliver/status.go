package deliver

import (
	"time"

	"hotpath/internal/events/sink"
	"hotpath/internal/platform/config"
)

// A Status is how one sink is doing.
type Status struct {
	Name     string     `json:"name"`
	URL      config.URL `json:"url"`
	Required bool       `json:"required"`
	sink.Traits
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

// A Backlog is what a worker has yet to do.
type Backlog struct {
	// Events leaves out those that the sink's filter or steps will. Unchecked of them have not been read yet, and may still go.
	Events    uint64 `json:"backlog_events"`
	Unchecked uint64 `json:"unchecked_events,omitzero"`
	// Bytes is how much of the spool the worker holds, whatever it will send of that.
	Bytes         uint64    `json:"backlog_bytes"`
	OldestWaiting time.Time `json:"oldest_waiting,omitzero"`
	Failing       bool      `json:"failing"`
	// BlockedBy is the messageId of an event that the destination turns down by itself.
	BlockedBy string `json:"blocked_by,omitzero"`
	// LastError stays after the sink has recovered.
	LastError     string    `json:"last_error,omitzero"`
	LastErrorTime time.Time `json:"last_error_time,omitzero"`
	// Errors has the last few that differ, the latest first.
	Errors []PastError `json:"errors,omitzero"`
	// Lost counts the events that were missing from the spool. It and GivenUp count from the start.
	Lost    uint64  `json:"lost_events,omitzero"`
	GivenUp GivenUp `json:"given_up,omitzero"`
}

// A PastError is how some attempts in a row have failed.
type PastError struct {
	Message string    `json:"message"`
	Count   int       `json:"count"`
	Last    time.Time `json:"last"`
}

// Status reports on every sink, in the order of the settings, and then on the removed ones.
func (s *Service) Status() []Status {
	pipelines := s.allPipelines()
	all := make([]Status, len(pipelines))
	for i, p := range pipelines {
		all[i] = p.status()
	}
	return all
}

func (p *pipeline) status() Status {
	settings := p.settings.Load()
	status := Status{Name: settings.Name, URL: settings.URL, Required: settings.Required, Traits: settings.BackEnd.Traits(), Backlog: backlogOf(p.own)}
	p.addProbation(&status)
	if replay := p.replay.Load(); replay != nil {
		status.Replay = new(backlogOf(replay))
	}
	status.Removed = p.own.schedule.finalPosition() != nil
	status.Changing = len(p.own.schedule.all()) > 1
	return status
}

func backlogOf(w *worker) Backlog {
	until, _ := w.service.spool.Head()
	if end := w.schedule.finalPosition(); end != nil {
		until = *end
	}
	b := w.trouble.get()
	if oldest := w.oldest.Load(); oldest != 0 {
		b.OldestWaiting = time.UnixMilli(oldest).UTC()
	}
	if at := w.ledger.Progress().At; at.Before(until) {
		unwanted, unchecked := w.survey.count(at, until)
		b.Events, b.Unchecked, b.Bytes = until.Seq-at.Seq-unwanted, unchecked, w.service.spool.Bytes(at, until)
	}
	return b
}
