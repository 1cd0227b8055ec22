// Package jwks follows a JSON Web Key Set at a URL. Looking a key up never waits, so that a stream's
// writer may do it. The libraries that follow a set fetch during the look-up, so go-jose only parses.
package jwks

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"hotpath/internal/platform/backoff"
	"hotpath/internal/platform/config"
	"hotpath/internal/platform/post"
)

const (
	refreshEvery = 5 * time.Minute
	// leastPause is between two fetches, however many made-up key ids viewers send.
	leastPause = 10 * time.Second
	timeout    = 5 * time.Second
	maxSize    = config.MiB
)

// A Set is the keys that a URL last gave. They stay while it fails.
type Set struct {
	url    config.URL
	client *http.Client
	log    *slog.Logger
	latest atomic.Pointer[result]
	// wanted has a value once a key was looked for in vain.
	wanted chan struct{}
}

// A result is what is known after one fetch.
type result struct {
	keys    []jose.JSONWebKey
	err     error
	endedAt time.Time
	// replaced is closed when the next fetch has ended.
	replaced chan struct{}
}

// Follow fetches the set now and again until stop is called.
func Follow(url config.URL, log *slog.Logger) (s *Set, stop func()) {
	return follow(url, post.NewHTTPClient(nil), log)
}

func follow(url config.URL, client *http.Client, log *slog.Logger) (s *Set, stop func()) {
	s = &Set{url: url, client: client, log: log, wanted: make(chan struct{}, 1)}
	s.latest.Store(&result{err: errors.New("the keys have not been fetched yet"), replaced: make(chan struct{})})
	ctx, stop := context.WithCancel(context.Background())
	go s.keepUp(ctx)
	return s, stop
}

func (s *Set) keepUp(ctx context.Context) {
	defer func() { close(s.latest.Load().replaced) }()
	for ctx.Err() == nil {
		err := s.refresh(ctx)
		if backoff.Sleep(ctx, leastPause) != nil || err != nil {
			continue
		}
		select {
		case <-ctx.Done():
		case <-s.wanted:
		case <-time.After(refreshEvery - leastPause):
		}
	}
}

func (s *Set) refresh(ctx context.Context) error {
	old := s.latest.Load()
	keys, err := s.fetch(ctx)
	switch {
	case err != nil:
		keys = old.keys
	case len(keys) == 0: // That revokes them all.
		err = errors.New("the key set has no public key for signatures")
	}
	if err != nil && ctx.Err() == nil && (old.err == nil || old.endedAt.IsZero()) {
		s.log.Warn("cannot fetch the keys of viewers' tokens", "jwks_url", s.url, "error", err, "keys_kept", len(keys))
	}
	select {
	case <-s.wanted: // This fetch was the answer.
	default:
	}
	s.latest.Store(&result{keys: keys, err: err, endedAt: time.Now(), replaced: make(chan struct{})})
	close(old.replaced)
	return err
}

func (s *Set) fetch(ctx context.Context) ([]jose.JSONWebKey, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, string(s.url), nil)
	if err != nil {
		return nil, post.Redact(err)
	}
	response, err := s.client.Do(request)
	if err != nil {
		return nil, post.Redact(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, int64(maxSize)+1))
	switch {
	case response.StatusCode != http.StatusOK:
		return nil, fmt.Errorf("the server answered %d %s", response.StatusCode, http.StatusText(response.StatusCode))
	case err != nil:
		return nil, post.Redact(err)
	case len(body) > int(maxSize):
		return nil, fmt.Errorf("the key set is over %v", maxSize)
	}
	return parse(body)
}

// parse skips the keys that it does not understand, as RFC 7517 asks. It also skips secret ones,
// with which anyone who can read the set could sign.
func parse(body []byte) (keys []jose.JSONWebKey, err error) {
	var set struct {
		Keys []jsontext.Value `json:"keys"`
	}
	if json.Unmarshal(body, &set) != nil || set.Keys == nil {
		return nil, errors.New(`the answer is no key set, which looks like {"keys":[...]}`)
	}
	for _, text := range set.Keys {
		var key jose.JSONWebKey
		if key.UnmarshalJSON(text) == nil && key.IsPublic() && (key.Use == "" || key.Use == "sig") {
			keys = append(keys, key)
		}
	}
	return keys, nil
}

// Find returns the public keys that may have signed a token with this header. id is "" if it has none.
func (s *Set) Find(id, algorithm string) (found []any) {
	for _, key := range s.latest.Load().keys {
		if (id == "" || key.KeyID == id) && (key.Algorithm == "" || key.Algorithm == algorithm) {
			found = append(found, key.Key)
		}
	}
	return found
}

// Await has the set fetched again if it lacks the key with this id, or for "" has none. It waits for
// that, unless the last fetch was too recent for another to begin now.
func (s *Set) Await(id string) {
	known := s.latest.Load()
	if slices.ContainsFunc(known.keys, func(key jose.JSONWebKey) bool { return id == "" || key.KeyID == id }) {
		return
	}
	select {
	case s.wanted <- struct{}{}:
	default:
	}
	if time.Since(known.endedAt) >= leastPause {
		<-known.replaced
	}
}

// IsEmpty reports whether there is no key at all.
func (s *Set) IsEmpty() bool { return len(s.latest.Load().keys) == 0 }

// Err is why the last fetch failed, or nil.
func (s *Set) Err() error { return s.latest.Load().err }
