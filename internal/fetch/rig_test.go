package fetch

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/platform/config"
	"hotpath/internal/platform/objstore"
	"hotpath/internal/platform/route"
)

const (
	ms = time.Millisecond
	// usual is how long a read takes unless a test says otherwise.
	usual = 20 * ms
	never = 24 * time.Hour
)

// An answer is how the fake store meets one request.
type answer struct {
	// wait passes before the headers, and stall between them and the end of the body.
	wait, stall  time.Duration
	body         string
	err          error
	cacheControl string
}

// A rig is a Store on a fake back end. Most tests run it on synctest's clock, on which times are exact.
type rig struct {
	*Store
	t *testing.T

	lock   sync.Mutex
	script func(key string, attempt int) answer
	traffic
}

// traffic is what the fake store has seen.
type traffic struct {
	calls                        map[string]int
	total, inFlight, peak, trims int
	// probes are not among total.
	probes int
}

func newRig(t *testing.T, adjust func(*StoreConfig)) *rig {
	c := StoreConfig{Name: "test"}
	c.SetDefaults()
	if adjust != nil {
		adjust(&c)
	}
	r := &rig{t: t, traffic: traffic{calls: map[string]int{}}}
	r.always(answer{wait: usual})
	r.Store = NewStore(c, r, slog.New(slog.DiscardHandler))
	t.Cleanup(func() {
		require.NoError(t, r.Close(context.Background()))
		state := r.State()
		assert.Zero(t, state.MemoryBytes, "memory left over")
		assert.Zero(t, state.ReadsInFlight, "slots left over")
		assert.Zero(t, state.ReadsQueued, "reads left over")
		assert.Empty(t, r.flights)
	})
	return r
}

func simulate(t *testing.T, adjust func(*StoreConfig), test func(*testing.T, *rig)) {
	synctest.Test(t, func(t *testing.T) { test(t, newRig(t, adjust)) })
}

func noHedging(c *StoreConfig) { c.HedgePercent = 0 }

// behave scripts the store. Attempts at a key count from 1, and a body is its key unless it is given.
func (r *rig) behave(script func(key string, attempt int) answer) {
	r.lock.Lock()
	defer r.lock.Unlock()
	r.script = script
}

func (r *rig) always(a answer) { r.behave(func(string, int) answer { return a }) }

func (r *rig) seen() traffic {
	r.lock.Lock()
	defer r.lock.Unlock()
	seen := r.traffic
	seen.calls = maps.Clone(r.calls)
	return seen
}

func (r *rig) requests() int { return r.seen().total }

func (r *rig) CloseIdleConnections() {
	r.lock.Lock()
	defer r.lock.Unlock()
	r.trims++
}

func (r *rig) Get(ctx context.Context, key string, options objstore.GetOptions) (*objstore.Object, error) {
	r.lock.Lock()
	r.calls[key]++
	if options.MaxSize == 1 {
		r.probes++
	} else {
		r.total++
	}
	r.inFlight++
	r.peak = max(r.peak, r.inFlight)
	a := r.script(key, r.calls[key])
	r.lock.Unlock()
	defer func() {
		r.lock.Lock()
		defer r.lock.Unlock()
		r.inFlight--
	}()
	pass := func(d time.Duration) error {
		if d == 0 { // Under synctest, timers that are already due can crash the race detector.
			return ctx.Err()
		}
		select {
		case <-time.After(d):
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}

	if a.body == "" {
		a.body = key
	}
	etag := fmt.Sprintf(`"%.20s"`, a.body)
	switch err := pass(a.wait); {
	case err != nil:
		return nil, err
	case a.err != nil:
		return nil, a.err
	case etag == options.IfNoneMatch:
		return nil, &objstore.NotModified{CacheControl: a.cacheControl}
	}
	body, err := options.ReadBody(strings.NewReader(a.body), int64(len(a.body)))
	if err == nil {
		err = pass(a.stall)
	}
	return &objstore.Object{Body: body, Metadata: objstore.Metadata{ETag: etag, ContentType: "text/plain", CacheControl: a.cacheControl}}, err
}

// Stream is a Get, whose stall comes in the middle of the body.
func (r *rig) Stream(ctx context.Context, key, _ string) (*objstore.Stream, error) {
	r.lock.Lock()
	script := r.script
	r.lock.Unlock()
	if a := script(key, 1); a.stall > 0 {
		return &objstore.Stream{ReadSeekCloser: &stalling{ctx, strings.NewReader(a.body), true}}, nil
	}
	o, err := r.Get(ctx, key, objstore.GetOptions{MaxSize: 1 << 30})
	if err != nil {
		return nil, err
	}
	return &objstore.Stream{Metadata: o.Metadata, ReadSeekCloser: &stalling{ctx, strings.NewReader(string(o.Body)), false}}, nil
}

type stalling struct {
	ctx context.Context
	*strings.Reader
	stalls bool
}

func (s *stalling) Read(p []byte) (int, error) {
	if s.stalls && int64(s.Len()) < s.Size()/2 {
		<-s.ctx.Done()
		return 0, s.ctx.Err()
	}
	return s.Reader.Read(p)
}

func (*stalling) Close() error { return nil }

// A trip is a batch from the caller's side.
type trip struct {
	*Reply
	refusal *route.Error
	took    time.Duration
}

func (r *rig) send(ctx context.Context, request Request) trip {
	began := time.Now()
	reply, err := r.Fetch(ctx, request)
	result := trip{Reply: reply, took: time.Since(began)}
	if err != nil {
		assert.ErrorAs(r.t, err, &result.refusal)
	}
	return result
}

func (r *rig) fetch(keys ...string) trip { return r.send(r.t.Context(), Request{Keys: keys}) }

func within(timeout time.Duration, keys ...string) Request {
	return Request{Keys: keys, TimeoutMS: new(milliseconds(timeout))}
}

// start sends a batch, and returns when it can get no further without time passing.
func (r *rig) start(ctx context.Context, request Request) <-chan trip {
	done := make(chan trip, 1)
	go func() { done <- r.send(ctx, request) }()
	synctest.Wait()
	return done
}

// warm teaches the store how long reads take, and fills its budget for hedges.
func (r *rig) warm() {
	for i := range 6 {
		require.True(r.t, r.fetch(keys(fmt.Sprint("warm", i, "-"), 100)...).Complete)
	}
}

func (t trip) statuses() (all []Status) {
	for _, result := range t.Results {
		all = append(all, result.Status)
	}
	return all
}

func (t trip) body() string { return string(t.Results[0].Bytes()) }

func keys(prefix string, n int) []string {
	all := make([]string, n)
	for i := range all {
		all[i] = fmt.Sprint(prefix, i)
	}
	return all
}

// service serves the rig's store to the token t.
func (r *rig) service(writeTimeout time.Duration) *Service {
	s := &Service{writeTimeout: writeTimeout}
	s.replace([]*servedStore{{Store: r.Store}}, map[string][]config.Secret{r.config.Name: {"t"}})
	return s
}
