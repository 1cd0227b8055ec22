// Package object reads a live document from an object store.
package object

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/klauspost/compress/gzip"

	"hotpath/internal/live"
	"hotpath/internal/platform/objstore"
)

// A Source is one object. It is downloaded only when its ETag has changed.
type Source struct {
	store objstore.Reader
	key   string

	etag string
	body []byte
}

// New returns the source for a key.
func New(store objstore.Reader, key string) *Source { return &Source{store: store, key: key} }

// Read implements [live.Source].
func (s *Source) Read(ctx context.Context, limit int64) ([]byte, error) {
	object, err := s.store.Get(ctx, s.key, objstore.GetOptions{IfNoneMatch: s.etag, MaxSize: limit})
	switch {
	case errors.Is(err, objstore.ErrNotModified):
		return s.body, nil
	case errors.Is(err, objstore.ErrMissing):
		return nil, fmt.Errorf("%w: there is no object %q", live.ErrMissing, s.key)
	case errors.Is(err, objstore.ErrTooLarge):
		return nil, live.ErrTooLarge
	case err != nil:
		return nil, err
	}
	body := object.Body
	// That is how a document is stored when browsers have been fetching it from the bucket.
	if strings.EqualFold(object.ContentEncoding, "gzip") {
		if body, err = gunzip(body, limit); err != nil {
			return nil, fmt.Errorf("%w: its Content-Encoding is gzip, but: %w", live.ErrNotJSON, err)
		}
	}
	s.etag, s.body = object.ETag, body
	return body, nil
}

func gunzip(zipped []byte, limit int64) ([]byte, error) {
	r, err := gzip.NewReader(bytes.NewReader(zipped))
	if err != nil {
		return nil, err
	}
	return live.ReadAll(r, limit)
}

// Close implements [live.Source].
func (*Source) Close() {}
