// Package actions is the sink that runs one of Segment's own destinations, from the npm package
// @segment/action-destinations, in a child process. The child only matches events and calls actions.
// Which call comes next, and what a retry repeats, is decided here.
package actions

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"hotpath/internal/events/sink"
	"hotpath/internal/platform/route"
)

// turn is about how long one Send works, so that an erasure, a reload or the cursor need not wait
// for a thousand calls of an action that takes one event at a time.
const turn = time.Second

// A Sink sends to one destination.
type Sink struct {
	config *Config
	client *client
	memory memory
	// alone is held by a call that must be the child's only one, and shared by all others.
	alone sync.RWMutex
}

func newSink(c *Config, log *slog.Logger) *Sink { return &Sink{config: c, client: newClient(c, log)} }

// Policy implements sink.Sink.
func (s *Sink) Policy() sink.Policy {
	const requestBytes = 1 << 20
	lanes := s.config.Pace.Concurrency
	return sink.Policy{
		MaxBytes: min(lanes, 16) * requestBytes, Linger: time.Second, RequestBytes: 2 * requestBytes,
		Lanes: lanes, UsesAllLanes: true, DoubtsRefusals: true,
	}
}

// Send implements sink.Sink.
func (s *Sink) Send(ctx context.Context, r sink.Request) error {
	p, err := s.match(ctx, r)
	if err != nil {
		return err
	}
	unsent, withheld, refused := p.survey()
	if len(withheld) > 0 {
		return &sink.Partial{Unsent: unsent, Withheld: withheld}
	}
	if refused < 0 { // Refusals from an earlier turn are handed over first.
		err = s.work(ctx, p)
		unsent, _, refused = p.survey()
	}
	switch {
	case len(unsent) == 0:
		return nil
	case err != nil:
		failure, isFailure := errors.AsType[*sink.Failure](err)
		if !isFailure {
			failure = &sink.Failure{Err: err}
		}
		failure.Unsent = unsent
		return failure
	case refused >= 0:
		return &sink.Failure{Cause: sink.Invalid, Err: s.takeRefusals(p.tasks[refused]), Unsent: unsent, Suspects: []int{refused}}
	}
	return &sink.Partial{Unsent: unsent}
}

// match asks the child for the subscriptions of the events that are new.
func (s *Sink) match(ctx context.Context, r sink.Request) (*plan, error) {
	var unknown []sink.Record
	for place, tasks := range s.memory.of(r) {
		if tasks == nil {
			unknown = append(unknown, r.Records[place])
		}
	}
	if len(unknown) > 0 {
		s.alone.RLock()
		defer s.alone.RUnlock()
		var tasks [][]task
		if err := s.client.call(ctx, "match", "", unknown, &tasks); err != nil {
			return nil, err
		}
		s.memory.keep(unknown, tasks)
	}
	return &plan{records: r.Records, tasks: s.memory.of(r)}, nil
}

// Wanted implements sink.Chooser.
func (s *Sink) Wanted(ctx context.Context, records []sink.Record) (wanted []sink.Record, err error) {
	var tasks [][]task
	err = s.client.call(ctx, "match", "", records, &tasks)
	for i := range tasks {
		if len(tasks[i]) > 0 {
			wanted = append(wanted, records[i])
		}
	}
	return wanted, err
}

// work runs jobs for a turn, and on until an event is through. It stops at a refusal, since a wrong
// setting may be why.
func (s *Sink) work(ctx context.Context, p *plan) error {
	for began := time.Now(); ; {
		j := p.next(&s.config.summary)
		if len(j.tasks) == 0 || p.front > 0 && time.Since(began) >= turn {
			return nil
		}
		if p.front > 0 && slices.ContainsFunc(p.tasks[p.front-1], func(t task) bool { return !t.done }) {
			return nil
		}
		if err := s.run(ctx, &j); err != nil {
			return err
		}
	}
}

func (s *Sink) run(ctx context.Context, j *job) error {
	first := j.tasks[0]
	if first.isSuspect {
		s.alone.Lock()
		defer s.alone.Unlock()
	} else {
		s.alone.RLock()
		defer s.alone.RUnlock()
	}
	v, err := s.client.do(ctx, "run", fmt.Sprintf(`"subscription":%d,`, first.Subscription), j.records)
	if crashed, ok := errors.AsType[*crash](err); ok {
		return j.blame(crashed)
	}
	if err != nil {
		return err
	}
	return j.settle(&v)
}

// blame makes suspects of the job's tasks. Only a crash that one has had to itself counts against it.
func (j *job) blame(crashed *crash) error {
	first := j.tasks[0]
	if first.isSuspect && len(j.tasks) == 1 {
		first.crashes++
	}
	if first.crashes >= maxCrashes {
		first.refusal = fmt.Sprintf("%v, %d times with only this event", crashed, first.crashes)
		return nil
	}
	for _, t := range j.tasks {
		t.isSuspect = true
	}
	j.halve()
	return crashed
}

func (j *job) settle(v *verdict) error {
	switch {
	case v.Outage != "" && len(v.Each) == 0:
		return v.err()
	case v.Refusal != "" && len(j.tasks) > 1:
		j.halve()
		return nil
	}
	failing := v.Outage
	for i, t := range j.tasks {
		t.refusal = v.Refusal
		if i < len(v.Each) && v.Each[i].Outage != "" {
			failing = cmp.Or(failing, v.Each[i].Outage)
			continue
		}
		if i < len(v.Each) {
			t.refusal = v.Each[i].Refusal
		}
		t.done = t.refusal == ""
	}
	if failing != "" {
		return outage(failing, v.RetryAfter)
	}
	return nil
}

// takeRefusals opens an event's refused tasks again. If it is not set aside now, they are tried anew.
func (s *Sink) takeRefusals(tasks []task) error {
	var reasons []string
	for i := range tasks {
		if t := &tasks[i]; t.refusal != "" {
			reasons = append(reasons, s.config.summary.Subscriptions[t.Subscription].Action+": "+t.refusal)
			t.refusal = ""
		}
	}
	return errors.New(strings.Join(reasons, "; "))
}

// Check implements sink.Sink.
func (s *Sink) Check(ctx context.Context) error {
	none := sink.Untested("the settings are valid, but this destination has no test of its login")
	if !s.config.summary.Tests {
		return none
	}
	v, err := s.client.do(ctx, "test", "", nil)
	if err == nil && v.err() == nil && v.Requests == 0 {
		return none
	}
	return cmp.Or(err, v.err())
}

// CanRequestDeletion implements sink.DeletionRequester.
func (s *Sink) CanRequestDeletion() bool { return s.config.summary.Erases }

// RequestDeletion implements sink.DeletionRequester.
func (s *Sink) RequestDeletion(ctx context.Context, userID string) error {
	v, err := s.client.do(ctx, "erase", "", []sink.Record{{Line: route.Marshal(map[string]string{"userId": userID})}})
	if err == nil && v.err() == nil && v.Requests == 0 {
		return errors.New("the destination made no request")
	}
	return cmp.Or(err, v.err())
}

// Close implements sink.Sink.
func (s *Sink) Close() { s.client.close() }
