package deliver_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"hotpath/internal/events/deliver"
	"hotpath/internal/events/event"
	"hotpath/internal/events/sink/sinktest"
	"hotpath/internal/events/spool"
	"hotpath/internal/platform/config"
	"hotpath/internal/platform/disk/disktest"
)

var errDown = errors.New("connection refused")

// A destination records the events, by name, that its sinks flush.
type destination struct {
	deliver.Config
	policy deliver.Policy

	mu       sync.Mutex
	err      error
	hang     bool
	batches  [][]string
	names    []string
	attempts int
}

func newDestination(name string) *destination {
	return &destination{Config: deliver.Config{Name: name, Required: true}, policy: deliver.Policy{MaxBytes: 1 << 20}}
}

func (d *destination) fail(err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.err = err
}

func (d *destination) got() []string {
	synctest.Wait()
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.Concat(d.batches...)
}

type sink struct {
	*destination
	pending []event.Line
}

func (s *sink) Policy() deliver.Policy      { return s.policy }
func (s *sink) Add(r deliver.Record)        { s.pending = append(s.pending, slices.Clone(r.Line)) }
func (s *sink) Check(context.Context) error { return nil }
func (s *sink) Close()                      {}

func (s *sink) Flush(ctx context.Context, batch deliver.Batch) error {
	if s.hang {
		<-ctx.Done()
		return ctx.Err()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.attempts++
	if s.names = append(s.names, batch.Name); s.err != nil {
		return s.err
	}
	var events []string
	for i, line := range s.pending {
		name := gjson.GetBytes(line, "event").Str
		if events = append(events, name); name == "huge" {
			s.pending = slices.Delete(s.pending, i, i+1)
			return &deliver.Refused{Line: line, Reason: "over 1 MB"}
		}
	}
	s.batches, s.pending = append(s.batches, events), nil
	return nil
}

type node struct {
	*deliver.Service
	t     *testing.T
	fs    *disktest.FS
	spool *spool.Log
}

func openSpool(t *testing.T, fs *disktest.FS) *node {
	log, err := spool.Open(spool.Options{Config: *config.Defaults[spool.Config](), FS: fs, Dir: "/spool", Log: slog.New(slog.DiscardHandler)})
	require.NoError(t, err)
	t.Cleanup(log.Close)
	return &node{t: t, fs: fs, spool: log}
}

func targets(destinations ...*destination) (all []deliver.Config) {
	for _, d := range destinations {
		c := d.Config
		c.BackEnd = sinktest.BackEnd(func(deliver.OpenOptions) (deliver.Sink, error) { return &sink{destination: d}, nil })
		all = append(all, c)
	}
	return all
}

func (n *node) start(ackSinks bool, destinations ...*destination) (err error) {
	n.Service, err = deliver.Start(deliver.Options{
		Spool: n.spool, Sinks: targets(destinations...), AckSinks: ackSinks, FS: n.fs, SetAsideDir: "/aside", Log: slog.New(slog.DiscardHandler),
	})
	if service := n.Service; err == nil {
		n.t.Cleanup(func() { service.Stop(n.t.Context()) })
	}
	return err
}

func start(t *testing.T, fs *disktest.FS, destinations ...*destination) *node {
	n := openSpool(t, fs)
	require.NoError(t, n.start(false, destinations...))
	return n
}

// crash returns the disk as a power loss would leave it.
func (n *node) crash() *disktest.FS {
	synctest.Wait()
	fs := n.fs.PowerLoss(nil)
	over, cancel := context.WithCancel(n.t.Context())
	cancel()
	n.Stop(over)
	return fs
}

func (n *node) add(names ...string) {
	require.NoError(n.t, n.spool.Append(func(g *spool.Group) {
		for _, name := range names {
			g.Add(spool.Record{Time: time.Now().UnixMilli(), Data: fmt.Appendf(nil, `{"type":"track","event":%q}`, name)})
		}
	}))
}

func inBubble(t *testing.T, name string, test func(*testing.T)) {
	t.Run(name, func(t *testing.T) { synctest.Test(t, test) })
}

func TestDelivery(t *testing.T) {
	inBubble(t, "a sink that is down holds up no other, and resumes within seconds", func(t *testing.T) {
		up, down := newDestination("up"), newDestination("down")
		down.fail(errDown)
		n := start(t, disktest.New(), up, down)
		began := time.Now()
		n.add("a", "b")
		time.Sleep(time.Hour)
		n.add("c")
		assert.Equal(t, []string{"a", "b", "c"}, up.got())
		assert.InDelta(t, 1200, down.attempts, 100, "backoff averages three seconds")
		status := n.Status()[1]
		assert.True(t, status.Failing)
		assert.EqualValues(t, 3, status.Events)
		assert.True(t, began.Equal(status.OldestWaiting))
		assert.Equal(t, errDown.Error(), status.LastError)

		down.fail(nil)
		time.Sleep(4 * time.Second)
		assert.Equal(t, []string{"a", "b", "c"}, down.got())
		assert.Equal(t, deliver.Backlog{LastError: errDown.Error(), LastErrorTime: n.Status()[1].LastErrorTime}, n.Status()[1].Backlog)
	})

	inBubble(t, "a destination's request to stay away is obeyed", func(t *testing.T) {
		d := newDestination("d")
		d.fail(&deliver.RetryLater{After: time.Minute, Err: errDown})
		start(t, disktest.New(), d).add("a")
		time.Sleep(59 * time.Second)
		d.fail(nil)
		assert.Empty(t, d.got())
		time.Sleep(time.Second)
		assert.Len(t, d.got(), 1)
	})

	inBubble(t, "a batch ends by age, by size and at the end of its window", func(t *testing.T) {
		d := newDestination("d")
		d.policy = deliver.Policy{MaxBytes: 80, Linger: 8 * time.Second, Window: time.Hour}
		n := start(t, disktest.New(), d)
		n.add("a")
		time.Sleep(7 * time.Second)
		n.add("b")
		assert.Empty(t, d.got())
		time.Sleep(time.Hour - 8*time.Second)
		n.add("c", "d", "e", "f")
		time.Sleep(time.Second)
		n.add("g")
		n.Stop(t.Context())
		assert.Equal(t, [][]string{{"a", "b"}, {"c", "d", "e"}, {"f"}, {"g"}}, d.batches)
	})

	inBubble(t, "a filter passes events over, and the cursor still moves", func(t *testing.T) {
		d := newDestination("d")
		d.Filter.Events = []string{"b"}
		n := start(t, disktest.New(), d)
		n.add("a", "b")
		n.add("c")
		time.Sleep(time.Second)
		assert.Equal(t, []string{"b"}, d.got())
		assert.Zero(t, n.spool.Usage().UndeliveredBytes)
	})

	inBubble(t, "an event that is too large is set aside durably before the rest go on", func(t *testing.T) {
		d := newDestination("d")
		n := start(t, disktest.New(), d)
		n.fs.SetFault(func(_, name string) error { return map[bool]error{true: errDown}[strings.HasPrefix(name, "/aside")] })
		n.add("a", "huge", "b")
		assert.Empty(t, d.got())

		n.fs.SetFault(nil)
		time.Sleep(time.Second)
		assert.Equal(t, []string{"a", "b"}, d.got())
		var kept []string
		for name, content := range n.crash().Files() {
			if strings.HasPrefix(name, "/aside/d/") {
				kept = append(kept, string(content))
			}
		}
		assert.Equal(t, []string{`{"version":1,"sink":"d","reason":"over 1 MB","event":{"type":"track","event":"huge"}}` + "\n"}, kept)
	})

	inBubble(t, "an exact sink gets the same batch again after a crash", func(t *testing.T) {
		d := newDestination("d")
		d.policy.Exact = true
		d.fail(errDown)
		n := start(t, disktest.New(), d)
		n.add("a", "b")
		synctest.Wait()
		n.add("c")
		fs := n.crash()

		d.policy.MaxBytes = 1
		d.fail(nil)
		start(t, fs, d)
		d.got()
		assert.Equal(t, [][]string{{"a", "b"}, {"c"}}, d.batches)
		assert.Len(t, slices.Compact(d.names), 2)
	})
}

func TestStopping(t *testing.T) {
	inBubble(t, "gives up on a failing sink early, and the next start delivers", func(t *testing.T) {
		d := newDestination("d")
		n := start(t, disktest.New(), d)
		n.add("a")
		d.got()
		d.fail(errDown)
		n.add("b")
		began := time.Now()
		n.Stop(t.Context())
		assert.Equal(t, 5*time.Second, time.Since(began))

		d.fail(nil)
		start(t, n.crash(), d)
		assert.Equal(t, []string{"a", "b"}, d.got())
	})

	inBubble(t, "leaves a hung sink at the deadline", func(t *testing.T) {
		d := newDestination("d")
		d.hang = true
		n := start(t, disktest.New(), d)
		n.add("a")
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		n.Stop(ctx)
		assert.EqualValues(t, 1, n.Status()[0].Events)
	})

	inBubble(t, "a drain outlasts an outage", func(t *testing.T) {
		d := newDestination("d")
		d.fail(errDown)
		n := start(t, disktest.New(), d)
		n.add("a")
		time.AfterFunc(time.Minute, func() { d.fail(nil) })
		n.Drain(t.Context())
		assert.Equal(t, []string{"a"}, d.got())
	})
}

func TestAwaitWaitsForRequiredSinksOnly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		required, optional := newDestination("required"), newDestination("optional")
		required.policy.Linger, optional.Required = time.Hour, false
		optional.fail(errDown)
		n := openSpool(t, disktest.New())
		require.NoError(t, n.start(true, required, optional))
		n.add("a")
		require.NoError(t, n.Await(1, time.Second))
		require.NoError(t, n.Down())
		assert.Equal(t, []string{"a"}, required.got())

		required.fail(errDown)
		n.add("b")
		require.ErrorContains(t, n.Await(2, 5*time.Second), "sink required")
		require.ErrorContains(t, n.Down(), "sink required")
		required.fail(nil)
		require.NoError(t, n.Await(2, 5*time.Second))
		require.NoError(t, n.Down())
	})
}

func TestChangingSinks(t *testing.T) {
	// behind returns a spool in which the sink "old" has got "a" and not "b".
	behind := func(t *testing.T) *node {
		old := newDestination("old")
		n := start(t, disktest.New(), old)
		n.add("a")
		time.Sleep(time.Second)
		old.fail(errDown)
		n.add("b")
		return openSpool(t, n.crash())
	}

	inBubble(t, "a new sink starts at the oldest undelivered event", func(t *testing.T) {
		added := newDestination("added")
		require.NoError(t, behind(t).start(false, newDestination("OLD"), added))
		assert.Equal(t, []string{"b"}, added.got())
	})

	inBubble(t, "removing one with a backlog stops the start until it is forgotten", func(t *testing.T) {
		n, renamed := behind(t), newDestination("renamed")
		require.ErrorContains(t, n.start(false, renamed), "1 events wait for it; put it back, or run `hotpath forget --sink old`")
		_, err := deliver.Forget(n.spool, targets(newDestination("old")), "old")
		require.ErrorContains(t, err, "still configured")

		abandoned, err := deliver.Forget(n.spool, targets(renamed), "old")
		require.NoError(t, err)
		assert.EqualValues(t, 1, abandoned)
		require.NoError(t, n.start(false, renamed))
		assert.Equal(t, []string{"b"}, renamed.got())
	})
}

func TestReplay(t *testing.T) {
	delivered := func(t *testing.T) (n *node, d *destination, middle time.Time) {
		d = newDestination("d")
		n = start(t, disktest.New(), d)
		n.add("a")
		time.Sleep(time.Minute)
		middle = time.Now()
		n.add("b", "c")
		time.Sleep(time.Minute)
		return n, d, middle
	}

	inBubble(t, "repeats events from a time on, under new names, and ends", func(t *testing.T) {
		n, d, middle := delivered(t)
		for range 2 {
			require.Nil(t, n.Replay("d", middle))
			d.got()
		}
		assert.Equal(t, []string{"a", "b", "c", "b", "c", "b", "c"}, d.got())
		assert.Len(t, slices.Compact(d.names), 4)
		assert.Nil(t, n.Status()[0].Replay)
		assert.Len(t, n.spool.Cursors(), 1)
		assert.Equal(t, "unknown_sink", n.Replay("e", middle).Code)
	})

	inBubble(t, "goes on after a restart", func(t *testing.T) {
		n, d, middle := delivered(t)
		d.fail(errDown)
		require.Nil(t, n.Replay("d", middle))
		assert.Equal(t, "replay_running", n.Replay("d", middle).Code)
		fs := n.crash()
		d.fail(nil)
		start(t, fs, d)
		assert.Equal(t, []string{"a", "b", "c", "b", "c"}, d.got())
	})

	inBubble(t, "can be cancelled", func(t *testing.T) {
		n, d, middle := delivered(t)
		d.fail(errDown)
		require.Nil(t, n.Replay("d", middle))
		require.Nil(t, n.CancelReplay("d"))
		d.fail(nil)
		start(t, n.crash(), d)
		assert.Equal(t, []string{"a", "b", "c"}, d.got())
	})
}
