package live

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"hotpath/internal/live/jwks"
	"hotpath/internal/platform/config"
)

// missBurst is how many seconds' worth of max_misses may be spent at once.
const missBurst = 5

// An entry is one item of live.documents, running: a named document or a pattern, with its source.
// A reload that changes the item replaces the entry.
type entry struct {
	DocumentConfig
	part         *Live
	pattern      *pattern // nil for a named document
	location     location
	cacheControl string
	source       Source
	// keys is nil without a jwks_url.
	keys        *jwks.Set
	releaseKeys func()
	// slots has a value for each read that is running.
	slots   chan struct{}
	metrics entryMetrics
	old     *oldVersions

	readLog, channelLog problemLog
	// channel is nil unless the source announces changes.
	channel atomic.Pointer[ChannelStatus]
	// Of a pattern: what the source last said when it was asked for any document at all.
	probed      atomic.Pointer[probe]
	hasAnswered atomic.Bool
	firstProbe  chan struct{} // closed after it
	// firstMisses limits the first reads that give no version, and retries the reads after those.
	firstMisses, retries *rate.Limiter

	// documents is guarded by the catalog's lock.
	documents map[*document]struct{}

	ctx    context.Context
	cancel context.CancelFunc
	// starting keeps a goroutine from being added to running once stop waits for it.
	starting sync.Mutex
	running  sync.WaitGroup
}

// openEntry has no effect on viewers or the metrics until start.
func (l *Live) openEntry(ctx context.Context, c DocumentConfig) (*entry, error) {
	source, err := c.BackEnd.Open(ctx, OpenOptions{URL: c.URL, IsPattern: c.IsPattern(), Timeout: c.Timeout, Clients: l.clients})
	if err != nil {
		return nil, fmt.Errorf("live document %s: %w", c.Name, err)
	}
	e := &entry{
		DocumentConfig: c,
		part:           l,
		location:       c.locate(),
		cacheControl:   c.cacheControlHeader(),
		source:         source,
		slots:          make(chan struct{}, source.MaxReads()),
		firstProbe:     make(chan struct{}),
		old:            new(oldVersions),
		firstMisses:    rate.NewLimiter(rate.Limit(c.MaxMisses), missBurst*c.MaxMisses),
		retries:        rate.NewLimiter(rate.Limit(c.MaxMisses), missBurst*c.MaxMisses),
		documents:      map[*document]struct{}{},
	}
	if c.IsPattern() {
		e.pattern = newPattern(c.Name)
	}
	e.followKeys()
	e.readLog.init(l.log.With("document", c.Name), "cannot refresh the document", "the source is good again")
	e.channelLog.init(l.log.With("document", c.Name), "cannot listen to the channel; updates wait for the next read", "the channel is heard again")
	e.probed.Store(&probe{confirmed: time.Now()})
	e.ctx, e.cancel = context.WithCancel(context.Background())
	return e, nil
}

// start begins the reads of each interval.
func (e *entry) start() {
	e.metrics = e.part.metrics.of(e.Name)
	if slices.ContainsFunc(e.Secret, func(s config.Secret) bool { return len(s) < soundSecretLength }) {
		e.readLog.log.Warn("the secret is short enough to be guessed from a token; use `openssl rand -hex 32`")
	}
	e.spawn(e.readEachInterval)
	if e.pattern != nil {
		e.spawn(e.probeWhileUnread)
	}
	if announcer, ok := e.source.(Announcer); ok {
		e.channel.Store(&ChannelStatus{Message: "not connected yet"})
		e.spawn(func() { announcer.Announce(e.ctx, e) })
	}
}

// spawn runs f in a goroutine that stop waits for. It reports false if the entry is stopping.
func (e *entry) spawn(f func()) bool {
	e.starting.Lock()
	defer e.starting.Unlock()
	if e.ctx.Err() != nil {
		return false
	}
	e.running.Go(f)
	return true
}

// stop ends the reads and closes the source, in the background.
func (e *entry) stop() {
	e.starting.Lock()
	e.cancel()
	e.starting.Unlock()
	e.part.running.Go(func() {
		e.running.Wait()
		e.source.Close()
		e.releaseKeys()
	})
}

// readEachInterval asks for all reads at the same moment, so that a source can batch them.
func (e *entry) readEachInterval() {
	ticks := time.Tick(e.Every)
	for {
		select {
		case <-e.ctx.Done():
			return
		case <-ticks:
			e.readAll()
		}
	}
}

func (e *entry) readAll() {
	for _, d := range e.part.catalog.documentsOf(e) {
		s := d.state.Load()
		if e.isDue(d, s) {
			s.feed.request(routine)
		}
	}
}

// isDue reports whether a document takes part in the reads of an interval. A name that has given
// no version may be made up, so it does only while it is watched, and within max_misses.
func (e *entry) isDue(d *document, s *state) bool {
	if e.pattern == nil || s.isKnown() {
		return true
	}
	return s.problem != nil && d.viewers() > 0 && e.retries.Allow()
}

// Heard implements [Listener]. A document that is not loaded has nobody to tell.
func (e *entry) Heard(message string) {
	name, reset := strings.CutSuffix(strings.TrimSpace(message), "?reset=1")
	d := e.part.catalog.get(name)
	if d == nil {
		return
	}
	f := d.state.Load().feed
	if f.entry == e {
		f.request(announcement(reset))
	}
}

// Listening implements [Listener].
func (e *entry) Listening(err error) {
	if err != nil {
		problem := e.newProblem(e.Name, err)
		e.channel.Store(&ChannelStatus{Message: problem.Message})
		e.channelLog.failed(problem)
		return
	}
	e.channel.Store(&ChannelStatus{Listening: true})
	e.channelLog.recovered(e.Name)
	e.readAll() // Whatever was announced meanwhile is lost.
}

// read reads one document within the entry's limits. If the read outlasts its timeout by much, read
// calls overdue meanwhile: one from a dead network disk cannot be interrupted.
func (e *entry) read(reader Reader, overdue func(error)) ([]byte, error) {
	ctx, cancel := context.WithTimeout(e.ctx, e.Timeout)
	defer cancel()
	select {
	case e.slots <- struct{}{}:
		defer func() { <-e.slots }()
	case <-ctx.Done():
		return nil, fmt.Errorf("%w: %d other reads were still running", e.timedOut(), cap(e.slots))
	}

	deadline, _ := ctx.Deadline()
	reported := make(chan struct{})
	alarm := time.AfterFunc(time.Until(deadline)+readGrace, func() {
		defer close(reported)
		overdue(e.timedOut())
	})
	raw, err := reader.Read(ctx, int64(e.MaxSize))
	if !alarm.Stop() {
		<-reported // Or it could overwrite what the caller does next.
	}

	switch {
	case err != nil && !time.Now().Before(deadline):
		return nil, fmt.Errorf("%w: %w", e.timedOut(), err)
	case err == nil && int64(len(raw)) > int64(e.MaxSize):
		return nil, fmt.Errorf("%w (%v)", ErrTooLarge, e.MaxSize)
	}
	return raw, err
}

// readGrace is how long after its timeout a source has to say, in its own words, what went wrong.
const readGrace = 500 * time.Millisecond

func (e *entry) timedOut() error { return fmt.Errorf("%w (%v)", errTimeout, e.Timeout) }
