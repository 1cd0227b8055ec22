// Package redis reads a live document from a Redis string or hash.
package redis

import (
	"context"
	"fmt"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	goredis "github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"
	"github.com/redis/go-redis/v9/maintnotifications"

	"hotpath/internal/live"
	"hotpath/internal/platform/config"
)

// The library has one logger, which would repeat on standard error what Read returns.
var silenceLibrary = sync.OnceFunc(logging.Disable)

// Check validates the settings of a Redis source.
func Check(at config.Place, d *live.DocumentConfig) {
	if _, err := options(d.URL); err != nil {
		at.Key("url").Failf("%v", err)
	}
	if d.Key == "" {
		at.Key("key").Failf("is required: the name of a Redis string or hash")
	}
}

func options(u config.URL) (*goredis.Options, error) {
	o, err := goredis.ParseURL(string(u))
	if err != nil { // It may quote a piece of the password.
		return nil, fmt.Errorf("%q must be like redis://user:password@host:6379/0, with special characters in the password percent-encoded", u)
	}
	return o, nil
}

// A Source is one key.
type Source struct {
	client     *goredis.Client
	key        string
	jsonValues bool
	// isHash is what the key was last time, so that a read is one command.
	isHash bool
}

// New returns the source for checked settings. It connects on the first read.
func New(d *live.DocumentConfig) (*Source, error) {
	o, err := options(d.URL)
	if err != nil {
		return nil, err
	}
	silenceLibrary()
	// The next interval is the retry, and the read's context is the only clock.
	o.PoolSize, o.MaxRetries, o.DialerRetries = 1, -1, 1
	o.ContextTimeoutEnabled, o.DialTimeout, o.ReadTimeout, o.WriteTimeout = true, d.Timeout, d.Timeout, d.Timeout
	o.DisableIdentity = true
	o.MaintNotificationsConfig = &maintnotifications.Config{Mode: maintnotifications.ModeDisabled}
	return &Source{client: goredis.NewClient(o), key: d.Key, jsonValues: d.JSONValues}, nil
}

// Read implements [live.Source].
func (s *Source) Read(ctx context.Context, limit int64) ([]byte, error) {
	text, err := s.read(ctx, limit)
	if goredis.HasErrorPrefix(err, "WRONGTYPE") {
		s.isHash = !s.isHash
		text, err = s.read(ctx, limit)
	}
	if goredis.HasErrorPrefix(err, "WRONGTYPE") {
		return nil, fmt.Errorf("%w: the key %q is neither a string nor a hash", live.ErrNotJSON, s.key)
	}
	if err != nil || len(text) > 0 {
		return text, err
	}
	// Both commands answer for a missing key as they would for an empty one.
	found, err := s.client.Exists(ctx, s.key).Result()
	if err == nil && found == 0 {
		err = fmt.Errorf("%w: there is no key %q", live.ErrMissing, s.key)
	}
	return nil, err
}

func (s *Source) read(ctx context.Context, limit int64) ([]byte, error) {
	if !s.isHash {
		return s.client.GetRange(ctx, s.key, 0, limit).Bytes()
	}
	fields, err := s.client.HGetAll(ctx, s.key).Result()
	if err != nil || len(fields) == 0 {
		return nil, err
	}
	members := make(map[string]any, len(fields))
	for name, text := range fields {
		if members[name] = text; s.jsonValues && jsontext.Value(text).IsValid() {
			members[name] = jsontext.Value(text)
		}
	}
	// Sorted, since the order of a hash differs from one server to the next.
	text, err := json.Marshal(members, json.Deterministic(true))
	if err != nil {
		return nil, fmt.Errorf("%w: %w", live.ErrNotJSON, err)
	}
	return text, nil
}

// Close implements [live.Source].
func (s *Source) Close() { _ = s.client.Close() }
