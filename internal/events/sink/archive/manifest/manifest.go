// Package manifest keeps, for each hour of an archive, the names of the files that a rewrite has
// replaced. A node that crashed knows its last object only by name. Without the manifest it would
// find that name free, and publish the same events again.
package manifest

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"

	"github.com/go-json-experiment/json"

	"hotpath/internal/platform/objstore"
)

const (
	version = 1
	// maxSize holds over half a million names.
	maxSize = 64 << 20
	// swapAttempts is generous: only the holder of the lease writes, and perhaps one that has just lost it.
	swapAttempts = 5
)

type manifest struct {
	Version int `json:"version"`
	// Replaced has names without their folder, sorted.
	Replaced []string `json:"replaced"`
}

// keyFor is where the manifest of a folder such as dt=2026-03-01/hour=09 is kept.
func keyFor(dir string) string { return ".rewrite/manifests/" + dir + ".json" }

func load(ctx context.Context, store objstore.Reader, key string) (m manifest, etag string, err error) {
	object, err := store.Get(ctx, key, objstore.GetOptions{MaxSize: maxSize})
	if errors.Is(err, objstore.ErrMissing) {
		return manifest{Version: version}, "", nil
	}
	if err != nil {
		return m, "", fmt.Errorf("cannot read %s: %w", key, err)
	}
	if err := json.Unmarshal(object.Body, &m); err != nil {
		return m, "", fmt.Errorf("%s is %w: %w", key, errUnreadable, err)
	}
	if m.Version != version {
		return m, "", fmt.Errorf("%s is %w: it has version %d, and this Hotpath knows version %d", key, errUnreadable, m.Version, version)
	}
	return m, object.ETag, nil
}

var errUnreadable = errors.New("not a manifest that can be read")

// Record adds the keys of files to the manifests of their hours. They may be deleted once it returns.
func Record(ctx context.Context, store objstore.Store, keys []string) error {
	byDir := map[string][]string{}
	for _, key := range keys {
		dir := path.Dir(key)
		byDir[dir] = append(byDir[dir], path.Base(key))
	}
	for dir, names := range byDir {
		if err := add(ctx, store, keyFor(dir), names); err != nil {
			return err
		}
	}
	return nil
}

func add(ctx context.Context, store objstore.Store, key string, names []string) error {
	for range swapAttempts {
		m, etag, err := load(ctx, store, key)
		if err != nil {
			return err
		}
		m.Replaced = append(m.Replaced, names...)
		slices.Sort(m.Replaced)
		m.Replaced = slices.Compact(m.Replaced)
		data, err := json.Marshal(m)
		if err != nil {
			return err
		}
		if len(data) > maxSize {
			return fmt.Errorf("%s would be over %d MiB", key, maxSize>>20)
		}
		_, err = store.Swap(ctx, key, etag, data)
		if !errors.Is(err, objstore.ErrChanged) {
			return err
		}
	}
	return fmt.Errorf("cannot write %s: %w", key, objstore.ErrChanged)
}
