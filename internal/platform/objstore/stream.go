package objstore

import (
	"context"
	"io"
)

// SmallSize is the size up to which an object is cheap to read whole.
const SmallSize = 1 << 20

// A Streamer is a Reader that can also hand over an object of any size as it arrives.
type Streamer interface {
	Reader
	// Stream makes one attempt to open an object, and fails as Get does. ctx governs its reads too.
	// likelyRange is "" or an HTTP Range of one span that the caller will probably read. It is only
	// a hint, and need not be valid.
	Stream(ctx context.Context, key, likelyRange string) (*Stream, error)
}

// A Stream is one version of an object. If that changes meanwhile, a Read fails sooner than give
// bytes of another. Up to SmallSize, its ETag is the one that Get gives.
type Stream struct {
	Metadata
	io.ReadSeekCloser
}
