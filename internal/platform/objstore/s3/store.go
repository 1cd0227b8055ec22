package s3

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"time"

	"hotpath/internal/platform/backoff"
	"hotpath/internal/platform/disk"
	"hotpath/internal/platform/objstore"
)

const (
	// attempts, with the pauses of retries, outlast an outage of about half a minute.
	attempts = 12
	// An attempt gets attemptTimeout, and the time to move its bytes at slowestTransfer a second.
	attemptTimeout, slowestTransfer = 20 * time.Second, 256 << 10
	// maxInMemory is the largest open object that is not kept in a temporary file.
	maxInMemory = 1 << 20
)

var retries = backoff.Policy{First: 100 * time.Millisecond, Max: 8 * time.Second}

// A Store is an objstore.Store for the keys of a [Bucket].
type Store struct{ bucket *Bucket }

// Store returns the bucket with all its operations. They need the permissions to get, put, delete
// and list.
func (b *Bucket) Store() *Store { return &Store{b} }

// isLasting reports whether an error would only come again.
func isLasting(err error) bool {
	if r, refused := errors.AsType[*refusal](err); refused && r.isNotImplemented() {
		return true
	}
	if _, isLocal := errors.AsType[*fs.PathError](err); isLocal {
		return true
	}
	for _, lasting := range []error{objstore.ErrMissing, objstore.ErrForbidden, objstore.ErrInvalid, objstore.ErrTooLarge, objstore.ErrNotModified} {
		if errors.Is(err, lasting) {
			return true
		}
	}
	return false
}

// An attempt is one try at a request. Once it knows how many bytes it has to move, it tells allow.
type attempt func(ctx context.Context, allow func(bytes int64)) error

// retry repeats an attempt through failures that may pass.
func retry(ctx context.Context, try attempt) error {
	for retry := 0; ; retry++ {
		err := limit(ctx, try)
		if err == nil || isLasting(err) || retry == attempts-1 {
			return err
		}
		if backoff.Sleep(ctx, retries.Pause(retry)) != nil {
			return context.Cause(ctx)
		}
	}
}

var errTimeout = errors.New("the store took too long")

func limit(ctx context.Context, try attempt) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	timer := time.AfterFunc(attemptTimeout, func() { cancel(errTimeout) })
	defer timer.Stop()
	return try(ctx, func(bytes int64) { timer.Reset(attemptTimeout + time.Duration(bytes/slowestTransfer)*time.Second) })
}

// do makes a request until it succeeds, and lets read, if it is not nil, have each 2xx response.
func (s *Store) do(ctx context.Context, r request, read func(*http.Response) error) error {
	if r.body.content == nil {
		r.body = payloadOf(nil)
	}
	return retry(ctx, func(ctx context.Context, allow func(int64)) error {
		allow(r.body.size)
		fresh := r
		fresh.header = http.Header{} // Signing adds to it.
		maps.Copy(fresh.header, r.header)
		response, err := s.bucket.roundTrip(ctx, fresh)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		if response.StatusCode/100 != 2 {
			return readRefusal(response)
		}
		if read == nil {
			return nil
		}
		allow(max(0, response.ContentLength))
		return read(response)
	})
}

// Get implements objstore.Reader.
func (s *Store) Get(ctx context.Context, key string, options objstore.GetOptions) (object *objstore.Object, err error) {
	err = retry(ctx, func(ctx context.Context, _ func(int64)) (err error) {
		object, err = s.bucket.Get(ctx, key, options)
		return err
	})
	return object, err
}

// Open implements objstore.Store. It downloads the whole object, so that no connection has to
// outlast a slow reader.
func (s *Store) Open(ctx context.Context, key string) (file objstore.File, err error) {
	if err := objstore.CheckKey(key); err != nil {
		return file, err
	}
	err = s.do(ctx, request{method: http.MethodGet, path: s.bucket.prefix + key}, func(response *http.Response) (err error) {
		file, err = download(response)
		return err
	})
	return file, err
}

func download(response *http.Response) (objstore.File, error) {
	if size := response.ContentLength; size >= 0 && size <= maxInMemory {
		body, err := objstore.GetOptions{MaxSize: maxInMemory}.ReadBody(response.Body, size)
		return objstore.File{SectionReader: io.NewSectionReader(bytes.NewReader(body), 0, size), Closer: http.NoBody}, err
	}
	scratch, err := disk.NewScratch()
	if err != nil {
		return objstore.File{}, err
	}
	size, err := io.Copy(scratch, response.Body)
	if err != nil {
		return objstore.File{}, errors.Join(err, scratch.Close())
	}
	return objstore.File{SectionReader: io.NewSectionReader(scratch, 0, size), Closer: scratch}, nil
}
