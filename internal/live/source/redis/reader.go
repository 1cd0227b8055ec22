package redis

import (
	"context"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	goredis "github.com/redis/go-redis/v9"

	"hotpath/internal/live"
)

// A reader reads one key.
type reader struct {
	source *source
	key    string
	// isHash is what the key was last time, so that a read is one command.
	isHash bool
}

func (r *reader) Read(ctx context.Context, limit int64) ([]byte, error) {
	text, err := r.read(ctx, limit)
	if goredis.HasErrorPrefix(err, "WRONGTYPE") {
		r.isHash = !r.isHash
		text, err = r.read(ctx, limit)
	}
	if goredis.HasErrorPrefix(err, "WRONGTYPE") {
		return nil, fmt.Errorf("%w: the key %q is neither a string nor a hash", live.ErrNotJSON, r.key)
	}
	if err != nil || len(text) > 0 {
		return text, err
	}
	// Both commands answer for a missing key as they would for an empty one.
	exists := goredis.NewIntCmd(ctx, "exists", r.key)
	err = r.source.pipeline.run(ctx, exists)
	if err == nil && exists.Val() == 0 {
		err = fmt.Errorf("%w: there is no key %q", live.ErrMissing, r.key)
	}
	return nil, err
}

func (r *reader) read(ctx context.Context, limit int64) ([]byte, error) {
	if r.isHash {
		return r.readHash(ctx)
	}
	get := goredis.NewStringCmd(ctx, "getrange", r.key, 0, limit)
	err := r.source.pipeline.run(ctx, get)
	if err != nil {
		return nil, err
	}
	return get.Bytes()
}

func (r *reader) readHash(ctx context.Context) ([]byte, error) {
	get := goredis.NewMapStringStringCmd(ctx, "hgetall", r.key)
	err := r.source.pipeline.run(ctx, get)
	if err != nil || len(get.Val()) == 0 {
		return nil, err
	}
	members := make(map[string]any, len(get.Val()))
	for name, text := range get.Val() {
		members[name] = text
		if r.source.JSONValues && jsontext.Value(text).IsValid() {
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
