package deliver

import (
	"context"
	"fmt"
	"sync/atomic"

	"hotpath/internal/events/deliver/ledger"
	"hotpath/internal/events/deliver/send"
	"hotpath/internal/events/erase/mirror"
	"hotpath/internal/events/sink"
	"hotpath/internal/events/spool"
	"hotpath/internal/events/step/privacy"
	"hotpath/internal/events/step/steps"
)

// A destination is a sink under one set of its settings.
type destination struct {
	settings *Config
	options  sink.OpenOptions
	// rules are those of the settings, and every later one that hides more. Lifting a rule frees
	// only the destination that the same reload sets up.
	rules atomic.Pointer[privacy.Rules]
	// steps are those of the settings, less any move that would take a value out of a later rule's reach.
	steps atomic.Pointer[steps.List]
	// from is where it takes over from the one before. Service.mu guards it.
	from spool.Position
	// ctx is for its requests.
	ctx       context.Context
	interrupt context.CancelFunc
	// opened is for other goroutines than the worker's.
	opened atomic.Pointer[sink.Sink]
	// erased is nil unless the sink keeps the list of erased ids. looked is closed after the first look at that.
	erased *mirror.Mirror
	looked chan struct{}

	*send.Sender
	// format is that in which the sender's batches are stored.
	format string
	doubt  doubt
}

func (s *Service) open(settings *Config, isReplay bool) (*destination, error) {
	cursor := ledger.CursorName(settings.Name)
	if isReplay {
		cursor = ledger.ReplayCursorName(settings.Name)
	}
	d := &destination{settings: settings, options: sink.OpenOptions{
		Name: settings.Name, URL: settings.URL, ID: s.spool.ID() + "-" + cursor, Backfill: isReplay,
		Log: s.log.With("sink", settings.Name), Counter: s.metrics.counterFor(settings.Name),
	}}
	d.rules.Store(settings.rules)
	d.steps.Store(&settings.Steps)
	settings.Steps.CountIn(s.metrics.steps, settings.Name)
	d.ctx, d.interrupt = context.WithCancel(s.aborted)
	err := d.mirrorErased(s.erased, isReplay)
	if err == nil {
		err = d.reopen(formatOf(settings.BackEnd))
	}
	if err != nil {
		d.interrupt()
		return nil, err
	}
	return d, nil
}

// reopen replaces the sender by an empty one that writes batches in the given format.
func (d *destination) reopen(format string) error {
	backEnd := d.settings.BackEnd
	if formats, ok := backEnd.(sink.Formats); ok {
		backEnd = formats.WithBatchFormat(format)
	}
	opened, err := backEnd.Open(context.WithoutCancel(d.ctx), d.options)
	if err != nil {
		return fmt.Errorf("sink %s: %w", d.settings.Name, err)
	}
	if d.Sender != nil {
		d.Close()
	}
	d.Sender, d.format = send.New(opened), format
	d.Obey(d.erased)
	d.opened.Store(&opened)
	return nil
}

// empty drops the pending batch, so that it can be read again.
func (d *destination) empty() error { return d.reopen(d.format) }

func (d *destination) close() {
	d.interrupt()
	d.Close()
}

func formatOf(backEnd sink.BackEnd) string {
	if formats, ok := backEnd.(sink.Formats); ok {
		return formats.BatchFormat()
	}
	return ""
}
