package s3

import (
	"cmp"
	"context"
	"crypto/md5"
	"crypto/sha256"
	"encoding/base64"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/aws/smithy-go/encoding/httpbinding"
	"golang.org/x/sync/errgroup"

	"hotpath/internal/platform/disk"
	"hotpath/internal/platform/objstore"
)

// parallelDeletes go one key to a request, since not every service has the call for many.
const parallelDeletes = 16

// putHeader has the checksum that a bucket with Object Lock demands, and that every service knows.
func putHeader(md5Sum []byte) http.Header {
	return http.Header{"Content-Md5": {base64.StdEncoding.EncodeToString(md5Sum)}, "Content-Type": {"application/octet-stream"}}
}

// Upload implements objstore.Store. The object goes through a temporary file, since its size and
// its checksums come first in the request.
func (s *Store) Upload(ctx context.Context, key string, write func(io.Writer) error) error {
	if err := objstore.CheckKey(key); err != nil {
		return err
	}
	scratch, err := disk.NewScratch()
	if err != nil {
		return err
	}
	defer scratch.Close()
	md5Sum, sha256Sum := md5.New(), sha256.New()
	if err := write(io.MultiWriter(scratch, md5Sum, sha256Sum)); err != nil {
		return err
	}
	size, err := scratch.Seek(0, io.SeekCurrent)
	if err != nil {
		return err
	}
	body := payload{scratch, size, [sha256.Size]byte(sha256Sum.Sum(nil))}
	return s.do(ctx, request{method: http.MethodPut, path: s.bucket.prefix + key, header: putHeader(md5Sum.Sum(nil)), body: body}, nil)
}

// Move implements objstore.Store, as a copy within the service and a delete.
func (s *Store) Move(ctx context.Context, from, to string) error {
	if err := cmp.Or(objstore.CheckKey(from), objstore.CheckKey(to)); err != nil {
		return err
	}
	b := s.bucket
	header := http.Header{"X-Amz-Copy-Source": {httpbinding.EscapePath(b.name+"/"+b.prefix+from, false)}}
	err := s.do(ctx, request{method: http.MethodPut, path: b.prefix + to, header: header}, checkCopy)
	if err != nil {
		return err
	}
	return s.Delete(ctx, from)
}

// checkCopy looks for the result in the body, since S3 sends its 200 before it knows.
func checkCopy(response *http.Response) error {
	var result struct {
		XMLName       xml.Name
		Code, Message string
	}
	err := xml.NewDecoder(io.LimitReader(response.Body, maxRefusalSize)).Decode(&result)
	if err != nil {
		return fmt.Errorf("the store did not confirm a copy: %w", err)
	}
	if result.XMLName.Local != "CopyObjectResult" {
		return fmt.Errorf("the store could not copy: %.60s: %.300s", result.Code, result.Message)
	}
	return nil
}

// Swap implements objstore.Store.
func (s *Store) Swap(ctx context.Context, key, etag string, data []byte) (newETag string, err error) {
	if err := objstore.CheckKey(key); err != nil {
		return "", err
	}
	if s.bucket.google {
		return "", objstore.ErrUnconditional
	}
	sum := md5.Sum(data)
	header := putHeader(sum[:])
	if etag == "" {
		header.Set("If-None-Match", "*")
	} else {
		header.Set("If-Match", etag)
	}
	put := request{method: http.MethodPut, path: s.bucket.prefix + key, header: header, body: payloadOf(data)}
	err = s.do(ctx, put, func(response *http.Response) error {
		newETag = response.Header.Get("Etag")
		return nil
	})
	r, refused := errors.AsType[*refusal](err)
	switch {
	case !refused:
		return newETag, err
	// S3 answers 409 when two conditional writes meet, and 404 to If-Match without an object.
	case r.status == http.StatusPreconditionFailed, r.status == http.StatusConflict, errors.Is(r, objstore.ErrMissing):
		return "", objstore.ErrChanged
	case r.isNotImplemented():
		return "", objstore.ErrUnconditional
	}
	return "", err
}

// Delete implements objstore.Store.
func (s *Store) Delete(ctx context.Context, keys ...string) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelDeletes)
	for _, key := range keys {
		group.Go(func() error { return s.delete(ctx, key) })
	}
	return group.Wait()
}

func (s *Store) delete(ctx context.Context, key string) error {
	if strings.HasSuffix(key, "/") { // A bucket has no folders.
		return nil
	}
	if err := objstore.CheckKey(key); err != nil {
		return err
	}
	err := s.do(ctx, request{method: http.MethodDelete, path: s.bucket.prefix + key}, nil)
	if errors.Is(err, objstore.ErrMissing) {
		return nil
	}
	return err
}
