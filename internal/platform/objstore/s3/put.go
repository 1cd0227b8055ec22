package s3

import (
	"context"
	"crypto/md5"
	"errors"
	"net/http"
	"strings"

	"hotpath/internal/platform/objstore"
)

// Put implements objstore.Writer. It needs no permission but to write.
//
// Google Cloud Storage ignores If-None-Match on a write, and takes its own condition only under its
// own signature; some other services refuse the header. There Put looks before it writes. If it may
// not look but may overwrite, a repeat replaces the object with the same data.
func (b *Bucket) Put(ctx context.Context, key string, data []byte) error {
	if err := objstore.CheckKey(key); err != nil {
		return err
	}
	return b.put(ctx, key, data, md5.Sum(data))
}

func (b *Bucket) put(ctx context.Context, key string, data []byte, sum [md5.Size]byte) error {
	header := putHeader(sum[:])
	conditional := !b.unconditional.Load()
	if conditional {
		header.Set("If-None-Match", "*")
	} else {
		found, err := b.exists(ctx, key)
		if found || err != nil {
			return err
		}
	}

	err := b.call(ctx, http.MethodPut, key, header, data)
	r, refused := errors.AsType[*refusal](err)
	switch {
	case !refused:
		return err
	case conditional && r.status == http.StatusPreconditionFailed:
		return nil
	case conditional && r.isNotImplemented():
		b.unconditional.Store(true)
		return b.put(ctx, key, data, sum)
	case r.status == http.StatusForbidden && strings.Contains(r.Details, "storage.objects.delete"):
		// Google asks a writer for this permission only when there is an object to replace.
		return nil
	}
	return err
}

// exists is false also for a writer that may not know.
func (b *Bucket) exists(ctx context.Context, key string) (bool, error) {
	err := b.call(ctx, http.MethodHead, key, http.Header{}, nil)
	if errors.Is(err, objstore.ErrMissing) || errors.Is(err, objstore.ErrForbidden) {
		return false, nil
	}
	return err == nil, err
}

// Check implements objstore.Writer. It writes with a wrong checksum, which a service refuses only
// after it has accepted the secret and the permission.
func (b *Bucket) Check(ctx context.Context) error {
	const key = ".hotpath-check"
	// MinIO looks at the checksum before it looks for the bucket. A writer need not be allowed to read.
	err := b.call(ctx, http.MethodGet, key, http.Header{}, nil)
	if err != nil && !errors.Is(err, objstore.ErrMissing) && !errors.Is(err, objstore.ErrForbidden) {
		return err
	}
	err = b.put(ctx, key, []byte("check"), md5.Sum([]byte("other data")))
	if r, refused := errors.AsType[*refusal](err); refused && (r.Code == "BadDigest" || r.Code == "InvalidDigest") {
		return nil
	}
	if err == nil { // The service ignores checksums, and has kept the object.
		_ = b.call(ctx, http.MethodDelete, key, http.Header{}, nil)
	}
	return err
}

// call is send for a request whose success has no body of interest.
func (b *Bucket) call(ctx context.Context, method, key string, header http.Header, body []byte) error {
	response, err := b.send(ctx, method, key, header, body)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		return readRefusal(response)
	}
	return nil
}
