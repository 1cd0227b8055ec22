// Package live serves JSON documents that change to many viewers, by polling and as Server-Sent
// Events. Each source is read once an interval and each version is prepared once, so a viewer costs
// little more than the write to its socket.
//
// Each item of the settings runs as an entry, which has a source. The catalog holds the documents
// that are in memory: the named ones always, and those of patterns while they are wanted. A feed reads
// a document and publishes its states, and each viewer pulls from the newest.
package live

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"hotpath/internal/platform/reload"
)

// firstReadWait is how long Start waits for the sources. It is enough for a healthy one, so that a
// server that has just started is ready, and a dead one holds up nothing.
const firstReadWait = 100 * time.Millisecond

// Live is the running part.
type Live struct {
	log      *slog.Logger
	metrics  *metrics
	clients  *Clients
	catalog  catalog
	audience audience
	// polledBytes is what the replies with several documents take that are being sent.
	polledBytes atomic.Int64

	stopping chan struct{}
	stopOnce sync.Once
	running  sync.WaitGroup
}

// Start opens the sources of c, and follows its named documents.
func Start(c *Config, log *slog.Logger, registerer prometheus.Registerer) (*Live, error) {
	l := &Live{log: log, clients: new(Clients), stopping: make(chan struct{})}
	l.audience.steps = time.NewTicker(c.Heartbeat)
	l.catalog.settings.Store(&settings{Config: new(Config)})
	var change reload.Change
	err := l.Prepare(&change, c)
	if err != nil {
		change.Abort()
		return nil, err
	}
	l.metrics = newMetrics(registerer, l)
	change.Commit()
	l.running.Go(l.keepTime)
	l.awaitSources()
	return l, nil
}

func (l *Live) awaitSources() {
	patience := time.After(firstReadWait)
	for _, e := range l.catalog.settings.Load().entries {
		tried := e.firstProbe
		if e.pattern == nil {
			tried = l.catalog.get(e.Name).state.Load().firstRead
		}
		if tried == nil {
			continue
		}
		select {
		case <-tried:
		case <-patience:
			return
		}
	}
}

func (l *Live) keepTime() {
	seconds := time.Tick(time.Second)
	for {
		select {
		case <-l.stopping:
			return
		case <-seconds:
			l.catalog.dropIdle()
		case <-l.audience.steps.C:
			l.audience.countSilence()
		}
	}
}

// Stop stops reading the sources. It waits only briefly for a read that cannot be interrupted, as
// nobody needs its result and the time that is left to stop in belongs to ingest's sinks.
func (l *Live) Stop(ctx context.Context) {
	l.stopOnce.Do(func() {
		empty := *l.catalog.settings.Load().Config
		empty.Documents = nil
		l.commit(&settings{Config: &empty})
		close(l.stopping)
	})
	stopped := make(chan struct{})
	go func() {
		l.running.Wait()
		close(stopped)
	}()
	select {
	case <-stopped:
	case <-time.After(readGrace):
	case <-ctx.Done():
	}
}

// Ready names the documents that have no version yet, the patterns whose source has never answered,
// and those that lack the keys to let anyone in. What is stale or withdrawn is no reason to wait.
func (l *Live) Ready() error {
	var waiting []string
	for _, e := range l.catalog.settings.Load().entries {
		if e.keys != nil && e.keys.IsEmpty() {
			return fmt.Errorf("the jwks_url of %s has given no keys", e.Name)
		}
		if !e.isReady() {
			waiting = append(waiting, e.Name)
		}
	}
	if waiting != nil {
		return fmt.Errorf("there is no good version yet of %s", strings.Join(waiting, ", "))
	}
	return nil
}

func (e *entry) isReady() bool {
	if e.pattern != nil {
		return e.hasAnswered.Load()
	}
	d := e.part.catalog.get(e.Name)
	return d != nil && d.state.Load().isKnown()
}
