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
	"hotpath/internal/events/sink"
	"hotpath/internal/platform/backoff"
	"hotpath/internal/platform/config"
)

// A destination records the events, by name, that its sinks flush. It refuses those that start with "huge" for
// good, and is blocked by any whose name starts with "bad".
type destination struct {
	deliver.Config
	policy   sink.Policy
	format   string
	takesAll bool
	traits   sink.Traits

	mu      sync.Mutex
	err     error
	openErr error
	hang    bool
	takes   time.Duration // for a flush
	// room, unless it is negative, is how many more events it takes before it fails.
	room     int
	batches  [][]string
	names    []string
	lines    []string
	attempts int
	opened   int
}

func newDestination(name string) *destination {
	return &destination{Config: deliver.Config{Name: name, URL: "test://first", Required: true}, policy: sink.Policy{MaxBytes: 1 << 20}, room: -1}
}

// moved returns another destination for the same sink.
func (d *destination) moved() *destination {
	next := newDestination(d.Name)
	next.Config, next.policy, next.traits = d.Config, d.policy, d.traits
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

func (*backEnd) Check(config.Place, sink.Scope) {}
func (b *backEnd) Traits() sink.Traits          { return b.destination.traits }
func (b *backEnd) BatchFormat() string          { return b.Format }
func (b *backEnd) WithBatchFormat(format string) sink.BackEnd {
	return &backEnd{b.node, b.destination, format}
}

func (b *backEnd) Open(context.Context, sink.OpenOptions) (sink.Sink, error) {
	d := b.destination
	d.mu.Lock()
	defer d.mu.Unlock()
	d.opened++
	return &fakeSink{destination: d, node: b.node, extension: b.Format}, d.openErr
}

type fakeSink struct {
	*destination
	node      *node
	extension string
}

func (s *fakeSink) Policy() sink.Policy { return s.policy }
func (s *fakeSink) Close()              {}

func (s *fakeSink) Check(context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.err
}

func (s *fakeSink) Send(ctx context.Context, r sink.Request) error {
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
	s.names = append(s.names, r.Batch.Name+s.extension)
	if s.err != nil {
		return s.err
	}
	events, err := s.send(r.Records)
	if len(events) > 0 {
		s.batches = append(s.batches, events)
	}
	return err
}

func isUnwanted(r sink.Record) bool { return gjson.GetBytes(r.Line, "event").Str == "unwanted" }

func (*fakeSink) Wanted(_ context.Context, records []sink.Record) ([]sink.Record, error) {
	return slices.DeleteFunc(records, isUnwanted), nil
}

func (s *fakeSink) send(records []sink.Record) (events []string, err error) {
	if len(records) == 1 && isUnwanted(records[0]) {
		return nil, &sink.Partial{Withheld: []int{0}}
	}
	var unsent []int
	for i, r := range records {
		if !s.takesAll && strings.HasPrefix(gjson.GetBytes(r.Line, "event").Str, "huge") {
			return nil, &sink.Failure{Cause: sink.Invalid, Suspects: []int{i}, Err: errors.New("over 1 MB")}
		}
		unsent = append(unsent, i)
	}
	for i, r := range records {
		name := gjson.GetBytes(r.Line, "event").Str
		switch {
		case s.room == 0:
			return events, &sink.Failure{Unsent: unsent[i:], Err: errDown}
		case strings.HasPrefix(name, "bad"):
			return events, &sink.Failure{Cause: sink.Rejected, Unsent: unsent[i:], Suspects: []int{i}, Err: errors.New("400 Bad Request")}
		}
		events = append(events, name)
		s.lines = append(s.lines, string(r.Line))
		s.room--
	}
	return events, nil
}
