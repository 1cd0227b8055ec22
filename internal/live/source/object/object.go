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
	"hotpath/internal/platform/awsclient"
	"hotpath/internal/platform/config"
	"hotpath/internal/platform/objstore"
	"hotpath/internal/platform/objstore/s3"
)

// Config has the settings that go with an s3:// URL.
type Config struct {
	AWS awsclient.Config `yaml:",inline"`
}

// Check implements [live.BackEnd].
func (c *Config) Check(at config.Place, scope live.Scope) {
	bucket, key := s3.Split(scope.URL)
	if objstore.CheckKey(key) != nil {
		at.Key("url").Failf("%q must name one object, such as s3://bucket/results.json", scope.URL)
	}
	scope.CheckNoneIn(at, bucket)
	scope.CheckAllIn(at.Key("url"), key)
	s3.CheckURL(at.Key("url"), scope.URL)
	c.AWS.Check(at)
}

type clientKey struct {
	bucket string
	aws    awsclient.Config
}

// Open implements [live.BackEnd].
func (c *Config) Open(ctx context.Context, o live.OpenOptions) (live.Source, error) {
	bucket, key := s3.Split(o.URL)
	store, release, err := live.Share(o.Clients, clientKey{bucket, c.AWS}, func() (objstore.Reader, func(), error) {
		opened, err := s3.Open(ctx, config.URL("s3://"+bucket), c.AWS)
		return opened, func() {}, err // Its idle connections close by themselves.
	})
	if err != nil {
		return nil, err
	}
	return &source{store: store, key: key, release: release}, nil
}

type source struct {
	store   objstore.Reader
	key     string
	release func()
}

func (s *source) Reader(p live.Parameters) live.Reader {
	return &reader{store: s.store, key: p.Fill(s.key)}
}

func (*source) MaxReads() int { return live.UsualMaxReads }

func (s *source) Close() { s.release() }

// A reader downloads its object only when the ETag has changed.
type reader struct {
	store objstore.Reader
	key   string

	etag string
	body []byte
}

func (r *reader) Read(ctx context.Context, limit int64) ([]byte, error) {
	object, err := r.store.Get(ctx, r.key, objstore.GetOptions{IfNoneMatch: r.etag, MaxSize: limit})
	switch {
	case errors.Is(err, objstore.ErrNotModified):
		return r.body, nil
	case errors.Is(err, objstore.ErrMissing):
		return nil, fmt.Errorf("%w: there is no object %q", live.ErrMissing, r.key)
	case errors.Is(err, objstore.ErrTooLarge):
		return nil, live.ErrTooLarge
	case err != nil:
		return nil, err
	}
	body := object.Body
	// That is how a document is stored when browsers have been fetching it from the bucket.
	if strings.EqualFold(object.ContentEncoding, "gzip") {
		body, err = gunzip(body, limit)
		if err != nil {
			return nil, fmt.Errorf("%w: its Content-Encoding is gzip, but: %w", live.ErrNotJSON, err)
		}
	}
	r.etag, r.body = object.ETag, body
	return body, nil
}

func gunzip(zipped []byte, limit int64) ([]byte, error) {
	r, err := gzip.NewReader(bytes.NewReader(zipped))
	if err != nil {
		return nil, err
	}
	return live.ReadAll(r, limit)
}
