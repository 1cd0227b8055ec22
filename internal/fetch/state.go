package fetch

import (
	"errors"
	"net/http"
	"time"

	"hotpath/internal/platform/config"
	"hotpath/internal/platform/objstore"
	"hotpath/internal/platform/route"
)

// State is the body of GET /api/fetch.
type State struct {
	Stores []StoreState `json:"stores"`
}

// StoreState is one store, now.
type StoreState struct {
	Name        string     `json:"name"`
	URL         config.URL `json:"url"`
	Health      string     `json:"health"`
	Down        bool       `json:"down"`
	LastError   string     `json:"last_error,omitzero"`
	LastErrorAt time.Time  `json:"last_error_at,omitzero"`
	// Channel is nil for a store that has none.
	Channel *ChannelStatus `json:"channel,omitzero"`

	Counts `json:",inline"`

	// The latencies are of the latest 512 batches and reads.
	BatchLatency Latency `json:"batch_latency"`
	ReadLatency  Latency `json:"read_latency"`
	HedgeDelayMS float64 `json:"hedge_delay_ms"`
	// HedgingPaused is true for a while after the store has asked for fewer requests.
	HedgingPaused bool `json:"hedging_paused"`

	ReadsInFlight int   `json:"reads_in_flight"`
	ReadsQueued   int   `json:"reads_queued"`
	Concurrency   int   `json:"concurrency"`
	MemoryBytes   int64 `json:"memory_bytes"`
	MaxMemory     int64 `json:"max_memory_bytes"`
	CacheEntries  int   `json:"cache_entries"`
	CacheBytes    int64 `json:"cache_bytes"`
	MaxCache      int64 `json:"max_cache_bytes"`
}

// Counts are totals since the start. metrics.go says what each one counts.
type Counts struct {
	Batches         int64 `json:"batches"`
	Streams         int64 `json:"streams"`
	Refused         int64 `json:"refused"`
	DeadlinesMissed int64 `json:"deadlines_missed"`

	Keys                 KeyCounts `json:"keys"`
	CacheHits            int64     `json:"cache_hits"`
	Stale                int64     `json:"stale"`
	StaleWhileRevalidate int64     `json:"stale_while_revalidate"`
	Revalidations        int64     `json:"revalidations"`
	SharedReads          int64     `json:"shared_reads"`

	Reads     int64 `json:"reads"`
	Hedges    int64 `json:"hedges"`
	HedgesWon int64 `json:"hedges_won"`
	Retries   int64 `json:"retries"`
	SlowDowns int64 `json:"slow_downs"`
}

// KeyCounts are results, by status. OK leaves out stale copies, and Error the keys that are Invalid.
// With Counts.Stale they add up to Total.
type KeyCounts struct {
	Total    int64 `json:"total"`
	OK       int64 `json:"ok"`
	Missing  int64 `json:"missing"`
	Timeout  int64 `json:"timeout"`
	TooLarge int64 `json:"too_large"`
	Error    int64 `json:"error"`
	Invalid  int64 `json:"invalid"`
}

func (k *KeyCounts) of(status Status) *int64 {
	switch status {
	case StatusOK:
		return &k.OK
	case StatusMissing:
		return &k.Missing
	case StatusTimeout:
		return &k.Timeout
	case StatusTooLarge:
		return &k.TooLarge
	}
	return &k.Error
}

func (c *Counts) add(o outcome, n int64) {
	c.Keys.Total += n
	switch {
	case o.stale:
		c.Stale += n
	case errors.Is(o.cause, objstore.ErrInvalidKey):
		c.Keys.Invalid += n
	default:
		*c.Keys.of(o.status) += n
	}
	if o.revalidating {
		c.StaleWhileRevalidate += n
	}
	if o.revalidating || o.cached && !o.stale {
		c.CacheHits += n
	}
}

// Latency is in milliseconds, and zero until there is a sample.
type Latency struct {
	P50 float64 `json:"p50_ms"`
	P95 float64 `json:"p95_ms"`
	P99 float64 `json:"p99_ms"`
}

func latencyOf(times *samples) Latency {
	sorted := times.sorted()
	return Latency{milliseconds(quantile(sorted, 0.5)), milliseconds(quantile(sorted, 0.95)), milliseconds(quantile(sorted, 0.99))}
}

func milliseconds(d time.Duration) float64 { return float64(d.Microseconds()) / 1000 }

// Register adds the admin API.
func (s *Service) Register(admin *http.ServeMux) {
	admin.HandleFunc("GET /api/fetch", func(w http.ResponseWriter, _ *http.Request) { route.SendJSON(w, s.State()) })
}

// State describes the stores, in the order of the settings.
func (s *Service) State() State {
	var state State
	for _, store := range s.stores() {
		state.Stores = append(state.Stores, store.State())
	}
	return state
}

// State describes the store.
func (s *Store) State() StoreState {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := time.Now()
	entries, bytes := s.cache.size()
	return StoreState{
		Name: s.config.Name, URL: s.config.URL, Counts: s.counts, Channel: s.channel.current(),
		Health: s.health.state(), Down: s.health.state() == HealthDown, LastError: s.health.lastError, LastErrorAt: s.health.erredAt.UTC(),
		BatchLatency: latencyOf(&s.batchTimes), ReadLatency: latencyOf(&s.hedging.times),
		HedgeDelayMS: milliseconds(s.hedging.delay), HedgingPaused: now.Before(s.hedging.pausedUntil),
		ReadsInFlight: s.pool.busy, ReadsQueued: s.pool.queued, Concurrency: s.pool.slots,
		MemoryBytes: s.memory.used, MaxMemory: s.memory.limit,
		CacheEntries: entries, CacheBytes: bytes, MaxCache: int64(s.config.Cache.MaxSize),
	}
}
