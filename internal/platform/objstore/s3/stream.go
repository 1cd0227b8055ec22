package s3

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"

	"hotpath/internal/platform/objstore"
)

// Stream implements objstore.Streamer. It takes one request if the caller reads what it said it would.
func (b *Bucket) Stream(ctx context.Context, key, likelyRange string) (*objstore.Stream, error) {
	if err := objstore.CheckKey(key); err != nil {
		return nil, err
	}
	c := &cursor{ctx: ctx, bucket: b, key: key}
	metadata, err := c.request(likelyRange)
	if r, ok := errors.AsType[*refusal](err); ok && likelyRange != "" && r.mayBeAboutRange() {
		metadata, err = c.request("")
	}
	if err != nil {
		return nil, err
	}
	c.etag = metadata.ETag
	content := struct {
		io.ReadSeeker
		io.Closer
	}{io.NewSectionReader(c, 0, c.size), c}
	return &objstore.Stream{Metadata: metadata, ReadSeekCloser: content}, nil
}

// A cursor reads an object from the body of one response, and asks for another when it is told
// to read elsewhere. Its reads must not overlap.
type cursor struct {
	ctx       context.Context
	bucket    *Bucket
	key, etag string
	size      int64

	// body has the object's bytes from the offset next up to end.
	body      io.ReadCloser
	next, end int64
}

// request replaces the body.
func (c *cursor) request(byteRange string) (objstore.Metadata, error) {
	header := http.Header{}
	if byteRange != "" {
		header.Set("Range", byteRange)
	}
	response, err := c.bucket.send(c.ctx, http.MethodGet, c.key, header, nil)
	if err != nil {
		return objstore.Metadata{}, err
	}
	first, last, size, err := spanOf(response)
	metadata := metadataOf(response)
	if err == nil && c.body != nil && metadata.ETag != c.etag {
		err = objstore.ErrChanged
	}
	if err != nil {
		_ = response.Body.Close() // It was only read.
		return metadata, err
	}
	_ = c.Close()
	c.body, c.next, c.end, c.size = response.Body, first, last+1, size
	return metadata, nil
}

// spanOf returns the offsets of a response's first and last byte, and the size of the whole object.
func spanOf(response *http.Response) (first, last, size int64, err error) {
	switch {
	case response.StatusCode == http.StatusPartialContent:
		if _, err := fmt.Sscanf(response.Header.Get("Content-Range"), "bytes %d-%d/%d", &first, &last, &size); err != nil {
			return 0, 0, 0, fmt.Errorf("the store's Content-Range cannot be read: %w", err)
		}
		return first, last, size, nil
	case response.StatusCode != http.StatusOK:
		return 0, 0, 0, readRefusal(response)
	case response.ContentLength < 0:
		return 0, 0, 0, errors.New("the store did not state the object's size")
	}
	return 0, response.ContentLength - 1, response.ContentLength, nil
}

func (c *cursor) ReadAt(p []byte, offset int64) (n int, err error) {
	for n < len(p) && err == nil {
		var more int
		more, err = c.readSome(p[n:], offset+int64(n))
		n += more
	}
	return n, err
}

func (c *cursor) readSome(p []byte, offset int64) (int, error) {
	if offset != c.next || offset >= c.end {
		if _, err := c.request(fmt.Sprintf("bytes=%d-", offset)); err != nil {
			return 0, err
		}
		if offset != c.next || offset >= c.end {
			return 0, errors.New("the store did not send the range that was asked for")
		}
	}
	n, err := io.ReadFull(c.body, p[:min(int64(len(p)), c.end-c.next)])
	c.next += int64(n)
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	return n, err
}

func (c *cursor) Close() error {
	if c.body == nil {
		return nil
	}
	return c.body.Close()
}
