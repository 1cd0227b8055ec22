package fetch

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"hotpath/internal/platform/config"
	"hotpath/internal/platform/reload"
)

// A storeSet is the stores that are served, which a reload changes.
type storeSet struct {
	log *slog.Logger

	mu      sync.RWMutex
	current []*servedStore
	tokens  map[string][]config.Secret // by the store's name
	// retiring has the stores that a reload took away, until their last request has ended.
	retiring map[*servedStore]struct{}
}

// A servedStore is a store and the requests that are using it.
type servedStore struct {
	*Store
	requests sync.WaitGroup
}

// Open makes the store, and touches no network.
func (c *StoreConfig) Open(ctx context.Context, log *slog.Logger) (*Store, error) {
	reader, err := c.BackEnd.OpenReader(ctx, c.URL)
	if err != nil {
		return nil, fmt.Errorf("fetch store %q: %w", c.Name, err)
	}
	return NewStore(*c, reader, log), nil
}

// Prepare readies other settings. A store keeps its cache and its figures unless more than its
// tokens has changed, and requests in flight finish on the store that they began with.
func (s *storeSet) Prepare(ctx context.Context, change *reload.Change, c *Config) error {
	var next []*servedStore
	tokens := map[string][]config.Secret{}
	for _, settings := range c.Stores {
		tokens[settings.Name] = c.tokensOf(&settings)
		served := s.find(settings)
		if served == nil {
			store, err := settings.Open(ctx, s.log)
			if err != nil {
				return err
			}
			served = &servedStore{Store: store}
			change.OnAbort(func() { _ = store.Close(ctx) }) // It has read nothing.
			if err := store.listen(); err != nil {
				return err
			}
		}
		next = append(next, served)
	}
	change.OnCommit(func() { s.replace(next, tokens) })
	return nil
}

// find returns the store that has these settings, whatever its tokens, or nil.
func (s *storeSet) find(settings StoreConfig) *servedStore {
	for _, store := range s.stores() {
		settings.Tokens = store.config.Tokens
		if config.Same(&settings, &store.config) {
			return store
		}
	}
	return nil
}

func (s *storeSet) stores() []*servedStore {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.current
}

func (s *storeSet) replace(next []*servedStore, tokens map[string][]config.Secret) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, store := range s.current {
		if !slices.Contains(next, store) {
			s.retiring[store] = struct{}{}
			go s.retire(store) // Close waits for the same requests.
		}
	}
	s.current, s.tokens = next, tokens
}

func (s *storeSet) retire(store *servedStore) {
	store.requests.Wait()
	_ = store.Close(context.Background()) // It fails only when its context ends.
	store.closeIdleConnections()
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.retiring, store)
}

// open returns every store that may still have requests.
func (s *storeSet) open() []*servedStore {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return slices.AppendSeq(slices.Clone(s.current), maps.Keys(s.retiring))
}

// Drain is [Store.Drain] for every store.
func (s *storeSet) Drain(within time.Duration) {
	for _, store := range s.open() {
		store.Drain(within)
	}
}

// Close takes the stores away, lets their requests finish until ctx ends, and closes them.
func (s *storeSet) Close(ctx context.Context) error {
	stores := s.open()
	s.replace(nil, nil)
	var errs []error
	for _, store := range stores {
		_ = await(ctx, &store.requests) // Closing ends those that are left.
		errs = append(errs, store.Close(ctx))
	}
	return errors.Join(errs...)
}

// collect gives the metrics of the stores that are served now.
func (s *storeSet) collect(out chan<- prometheus.Metric) {
	for _, store := range s.stores() {
		store.metrics.Collect(out)
	}
}
