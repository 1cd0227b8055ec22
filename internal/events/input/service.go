// Package input reads events from Kafka, as a member of a consumer group. Kafka does the balancing and
// the failover. An offset is committed only once every required sink has its event, so a node can lose
// its disk without losing an event.
package input

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync"

	"github.com/prometheus/client_golang/prometheus"

	"hotpath/internal/events/deliver"
	"hotpath/internal/events/ingest"
	"hotpath/internal/events/ingest/store"
	"hotpath/internal/events/spool"
	"hotpath/internal/platform/config"
	"hotpath/internal/platform/reload"
)

// Options are what a Service runs on.
type Options struct {
	// ID is the data folder's. A group knows its member by it, from one process to the next.
	ID       string
	Intake   *ingest.Service
	Store    *store.Local
	Spool    *spool.Log
	Sinks    *deliver.Service
	Log      *slog.Logger
	Registry prometheus.Registerer
}

// A Service runs a node's inputs.
type Service struct {
	options Options
	// drained ends once the sinks will deliver no more, and halted once nothing more is to be said to Kafka.
	drained, halted context.Context
	drain, halt     context.CancelFunc

	mu sync.Mutex
	// inputs is in the order of the settings. retired has those that a reload has ended, and that may still run.
	inputs, retired []*input
}

// New returns a service without inputs. [Service.Prepare] gives it some.
func New(o Options) *Service {
	s := &Service{options: o}
	s.halted, s.halt = context.WithCancel(context.Background())
	s.drained, s.drain = context.WithCancel(s.halted)
	if o.Registry != nil {
		o.Registry.MustRegister(collector{s, newMetrics()})
	}
	return s
}

// Prepare readies the service for settings that have been checked. An input whose settings stay runs on.
func (s *Service) Prepare(ctx context.Context, change *reload.Change, settings []Config) error {
	current := s.current()
	var next []*input
	for _, c := range settings {
		i := slices.IndexFunc(current, func(in *input) bool { return in.config.Name == c.Name })
		if i >= 0 && config.Same(&current[i].config, &c) {
			next = append(next, current[i])
			continue
		}
		connector, err := c.Connector(ctx, c.Topic())
		if err != nil {
			return fmt.Errorf("input %s: %w", c.Name, err)
		}
		in := &input{service: s, config: c, connector: connector, log: s.options.Log.With("input", c.Name), counts: new(counts)}
		if i >= 0 {
			in.counts = current[i].counts
		}
		next = append(next, in)
	}
	change.OnCommit(func() { s.replace(next) })
	return nil
}

func (s *Service) replace(next []*input) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.retired = slices.DeleteFunc(s.retired, (*input).hasEnded)
	for _, old := range s.inputs {
		if !slices.Contains(next, old) {
			old.retire()
			s.retired = append(s.retired, old)
		}
	}
	for _, in := range next {
		if !slices.Contains(s.inputs, in) {
			in.start(slices.Clone(s.retired))
		}
	}
	s.inputs = next
}

func (s *Service) current() []*input {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.inputs
}

func (s *Service) all() []*input {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Concat(s.inputs, s.retired)
}

// Stop ends the reading, and calls stopSinks. Then it commits what they have delivered, and leaves the groups.
func (s *Service) Stop(stopSinks func()) {
	all := s.all()
	for _, in := range all {
		in.isStopping.Store(true)
		in.retire()
	}
	for _, in := range all {
		in.awaitStores() // The sinks would miss what came after their last look.
	}
	stopSinks()
	s.drain()
	for _, in := range all {
		<-in.done
	}
	s.halt()
}

// Halt ends the inputs at once, and leaves no group. The next process on this data folder gets the same
// partitions without a rebalance, and its duplicate window drops what it reads again.
func (s *Service) Halt() {
	s.halt()
	for _, in := range s.all() {
		<-in.done
	}
}
