package manifest

import (
	"context"
	"errors"
	"path"
	"slices"

	"hotpath/internal/platform/objstore"
)

// A Bucket is a store that knows an object only by its name.
type Bucket interface {
	objstore.Reader
	objstore.Writer
}

// Guard returns a writer that does not publish a file again after a rewrite has replaced it. Like
// the sink that uses it, it is for one goroutine.
//
// A node that may only write cannot read the manifest, and does publish the file again. The next
// compaction drops its events as repeats.
func Guard(bucket Bucket) objstore.Writer { return &guard{Bucket: bucket, mayRepeat: true} }

type guard struct {
	Bucket
	// mayRepeat is true for the first Put, after one that failed, and after a repeat, whose batch may have
	// more files. No other is a repeat, so the rest cost no request.
	mayRepeat bool
}

func (g *guard) Put(ctx context.Context, key string, data []byte) error {
	if g.mayRepeat {
		published, err := g.wasPublished(ctx, key)
		// Two copies are better than a sink that stops over a manifest.
		cannotKnow := objstore.ConcernsOneObject(err) || errors.Is(err, objstore.ErrTooLarge) || errors.Is(err, errUnreadable)
		if err != nil && !cannotKnow {
			return err
		}
		if published {
			return nil
		}
	}
	err := g.Bucket.Put(ctx, key, data)
	g.mayRepeat = err != nil
	return err
}

// wasPublished looks for the object before it reads the manifest. A rewrite records a name before
// it deletes the object, so in this order one of the two shows even while a rewrite runs.
func (g *guard) wasPublished(ctx context.Context, key string) (bool, error) {
	found, err := objstore.Exists(ctx, g.Bucket, key)
	// To those who may read but not list, S3 says of a missing object that it is forbidden.
	if found || err != nil && !errors.Is(err, objstore.ErrForbidden) {
		return found, err
	}
	m, _, err := load(ctx, g.Bucket, keyFor(path.Dir(key)))
	return err == nil && slices.Contains(m.Replaced, path.Base(key)), err
}
