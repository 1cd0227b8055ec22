package deliver_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"testing/synctest"
	"time"

	"github.com/tidwall/gjson"

	"hotpath/internal/events/deliver"
	"hotpath/internal/platform/backoff"
	"hotpath/internal/platform/config"
)

// A destination records the events, by name, that its sinks flush. It refuses those that start with "huge" for
// good, and is blocked by any whose name starts with "bad".
type destination struct {
	deliver.Config
	policy deliver.Policy
	format string

	mu      sync.Mutex
	err     error
	openErr error
	hang    bool
	takes   time.Duration // for a flush
	// room, unless it is negative, is how many more events it takes before it fails.
	room     int
	batches  [][]string
	names    []string
	attempts int
	opened   int
}

func newDestination(name string) *destination {
	return &destination{Config: deliver.Config{Name: name, URL: "test://first", Required: true}, policy: deliver.Policy{MaxBytes: 1 << 20}, room: -1}
}

// moved returns another destination for the same sink.
func (d *destination) moved() *destination {
	next := newDestination(d.Name)
	next.Config, next.policy = d.Config, d.policy
	next.URL += "-moved"
	return next
}

func (d *destination) set(change func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	change()
}

func (d *destination) fail(err error) { d.set(func() { d.err = err }) }

func (d *destination) got() []string {
	synctest.Wait()
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.Concat(d.batches...)
}

func (d *destination) attempted() int {
	synctest.Wait()
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.attempts
}

func (n *node) targets(destinations ...*destination) (all []deliver.Config) {
	for _, d := range destinations {
		c := d.Config
		c.BackEnd = &backEnd{n, d, d.format}
		all = append(all, c)
	}
	return all
}

type backEnd struct {
	node        *node
	destination *destination
	Format      string `yaml:"format"`
}

func (*backEnd) Check(config.Place, deliver.Scope) {}
func (b *backEnd) BatchFormat() string             { return b.Format }
func (b *backEnd) WithBatchFormat(format string) deliver.BackEnd {
	return &backEnd{b.node, b.destination, format}
}

func (b *backEnd) Open(context.Context, deliver.OpenOptions) (deliver.Sink, error) {
	d := b.destination
	d.mu.Lock()
	defer d.mu.Unlock()
	d.opened++
	return &sink{destination: d, node: b.node, extension: b.Format}, d.openErr
}

type sink struct {
	*destination
	node      *node
	extension string
	pending   []deliver.Record
}

func (s *sink) Policy() deliver.Policy { return s.policy }
func (s *sink) Close()                 {}

func (s *sink) Check(context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.err
}

func (s *sink) Add(r deliver.Record) {
	r.Line = slices.Clone(r.Line)
	s.pending = append(s.pending, r)
}

func (s *sink) Unsent() (seqs []uint64) {
	for _, r := range s.pending {
		seqs = append(seqs, r.Seq)
	}
	return seqs
}

func (s *sink) Flush(ctx context.Context, batch deliver.Batch) error {
	var hang bool
	var takes time.Duration
	s.set(func() { hang, takes = s.hang, s.takes })
	if hang {
		<-ctx.Done()
		return ctx.Err()
	}
	// Under the race detector, Go's runtime can crash on a bubble's timer that is due at once.
	if takes > 0 {
		if err := backoff.Sleep(ctx, takes); err != nil {
			return err
		}
	}
	if s.node.crashed.Load() {
		return errDown
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.attempts++
	s.names = append(s.names, batch.Name+s.extension)
	if s.err != nil {
		return s.err
	}
	events, err := s.send()
	if len(events) > 0 {
		s.batches = append(s.batches, events)
	}
	return err
}

func (s *sink) send() (events []string, err error) {
	drop := func() { s.pending = s.pending[1:] }
	for i, r := range s.pending {
		if strings.HasPrefix(gjson.GetBytes(r.Line, "event").Str, "huge") {
			s.pending = slices.Delete(s.pending, i, i+1)
			return nil, &deliver.Refused{Line: r.Line, Seq: r.Seq, Reason: "over 1 MB"}
		}
	}
	for len(s.pending) > 0 {
		line := s.pending[0].Line
		name := gjson.GetBytes(line, "event").Str
		switch {
		case s.room == 0:
			return events, errDown
		case strings.HasPrefix(name, "bad"):
			return events, &deliver.Blocked{Line: line, Err: errors.New("400 Bad Request"), Drop: drop}
		}
		events = append(events, name)
		s.room--
		drop()
	}
	return events, nil
}
