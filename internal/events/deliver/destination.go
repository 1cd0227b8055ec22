package deliver

import (
	"context"
	"fmt"
	"strings"
)

// A destination is an open sink, with the settings that it was made from.
type destination struct {
	settings *Config
	sink     Sink
	policy   Policy
	// ctx is for its flushes.
	ctx       context.Context
	interrupt context.CancelFunc
}

func (s *Service) open(settings *Config, cursorName string) (*destination, error) {
	sink, err := settings.BackEnd.Open(s.aborted, OpenOptions{
		Name: settings.Name, URL: settings.URL, ID: s.spool.ID() + "-" + cursorName,
		Backfill: strings.HasSuffix(cursorName, replaySuffix),
		Log:      s.log.With("sink", settings.Name), Counter: s.metrics.counterFor(settings.Name),
	})
	if err != nil {
		return nil, fmt.Errorf("sink %s: %w", settings.Name, err)
	}
	d := &destination{settings: settings, sink: sink, policy: sink.Policy()}
	d.ctx, d.interrupt = context.WithCancel(s.aborted)
	return d, nil
}

func (d *destination) close() {
	d.interrupt()
	d.sink.Close()
}

func (d *destination) format() string {
	if formats, ok := d.settings.BackEnd.(Formats); ok {
		return formats.BatchFormat()
	}
	return ""
}

// use makes d the loop's destination, and drops whatever was pending in the last one.
func (l *loop) use(d *destination) {
	l.service.mu.Lock()
	last := l.destination
	l.destination = d
	l.service.mu.Unlock()
	last.close()
}

// reopen replaces the destination by an empty one that writes batches in the given format.
func (l *loop) reopen(format string) error {
	settings := *l.destination.settings
	if formats, ok := settings.BackEnd.(Formats); ok {
		settings.BackEnd = formats.WithBatchFormat(format)
	}
	d, err := l.service.open(&settings, l.cursorName())
	if err != nil {
		return err
	}
	l.use(d)
	return nil
}

// matchFormat sees to it that a promised batch is written in the format in which it was begun, and
// any other in that of the settings.
func (l *loop) matchFormat() error {
	wanted := l.format
	if l.hasPromise() {
		wanted = l.note.Batch.Format
	}
	_, hasFormats := l.destination.settings.BackEnd.(Formats)
	if !hasFormats || l.destination.format() == wanted {
		return nil
	}
	return l.reopen(wanted)
}
