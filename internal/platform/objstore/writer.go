package objstore

import "context"

// A Writer publishes objects.
type Writer interface {
	// Put makes data appear under key, whole and durably, or not at all. A key is always put with
	// the same data, and after an error or a crash the last Put is repeated: if the object was
	// published, the repeat succeeds and leaves it alone, since it is the operator's by then.
	Put(ctx context.Context, key string, data []byte) error
	// Check reports why Put would fail, as far as that shows without publishing an object.
	Check(ctx context.Context) error
}
