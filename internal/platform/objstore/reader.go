// Package objstore is the contract of a place that holds objects under keys. Its subpackages
// implement it for a folder and for S3.
package objstore

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"
	"time"
	"unicode/utf8"

	"hotpath/internal/platform/config"
)

// A Reader reads objects.
type Reader interface {
	// Get makes one attempt to read a whole object. An error that is none of those below, such as
	// a body that was cut short, may pass if the Get is repeated. No error holds a secret.
	Get(ctx context.Context, key string, options GetOptions) (*Object, error)
}

// The errors of Get, for errors.Is.
var (
	ErrNotModified = errors.New("not modified")
	ErrMissing     = errors.New("no such object")
	ErrTooLarge    = errors.New("the object is too large")
	// ErrForbidden is also what S3 says of a missing key to those who may not list the bucket.
	ErrForbidden = errors.New("access is denied")
	// ErrSlowDown asks for fewer requests.
	ErrSlowDown = errors.New("the store asks for fewer requests")
	// ErrInvalid is a request that can never succeed, such as a bad key or an unknown bucket.
	ErrInvalid = errors.New("invalid request")
	// ErrInvalidKey is the ErrInvalid that is the key's fault, and says nothing of the store.
	ErrInvalidKey = fmt.Errorf("%w", ErrInvalid)
)

// NotModified is an ErrNotModified that has the object's Cache-Control, which can change while its
// ETag does not. That is "" if the store did not repeat it.
type NotModified struct{ CacheControl string }

func (*NotModified) Error() string { return ErrNotModified.Error() }

func (*NotModified) Unwrap() error { return ErrNotModified }

// An Object has its bytes as they are stored, whatever its ContentEncoding.
type Object struct {
	Body []byte
	Metadata
}

// Metadata is what a store says of an object. What it does not say is zero.
type Metadata struct {
	// ETag changes when the object's bytes do. It includes its quotes.
	ETag            string
	ContentType     string
	ContentEncoding string
	CacheControl    string
	Modified        time.Time
}

// GetOptions qualify a Get.
type GetOptions struct {
	// IfNoneMatch is the ETag of the caller's copy. If it is current, Get gives ErrNotModified.
	IfNoneMatch string
	// MaxSize is the most bytes to accept, and is required.
	MaxSize int64
	// Reserve, if set, is told the size of the body before it takes up memory: once if the store
	// states it, and otherwise whenever it grows. It may block. Its error ends the Get.
	Reserve func(size int64) error
}

// ReadBody is for implementations: it reads a body within the options' limits. size is -1 if unknown.
func (o GetOptions) ReadBody(r io.Reader, size int64) ([]byte, error) {
	if size >= 0 {
		if err := o.admit(size); err != nil {
			return nil, err
		}
		body := make([]byte, size)
		if n, err := io.ReadFull(r, body); err != nil {
			return nil, fmt.Errorf("the body ended after %d of %d bytes: %w", n, size, err)
		}
		return body, nil
	}
	var body []byte
	for chunk := make([]byte, 16<<10); ; {
		n, err := r.Read(chunk)
		if err := o.admit(int64(len(body) + n)); err != nil {
			return nil, err
		}
		body = append(body, chunk[:n]...)
		if err == io.EOF {
			return body, nil
		}
		if err != nil {
			return nil, fmt.Errorf("the body ended after %d bytes: %w", len(body), err)
		}
	}
}

func (o GetOptions) admit(size int64) error {
	if size > o.MaxSize {
		return fmt.Errorf("%w: the limit is %v", ErrTooLarge, config.Size(o.MaxSize))
	}
	if o.Reserve == nil {
		return nil
	}
	return o.Reserve(size)
}

// MaxKeyLength is S3's limit, in bytes.
const MaxKeyLength = 1024

// CheckKey returns ErrInvalidKey for a key that names no object, or that could lead out of its store.
// S3 itself gives ".." no meaning, but compatible servers and the proxies before them may.
func CheckKey(key string) error {
	switch {
	case len(key) > MaxKeyLength:
		return fmt.Errorf("%w: the key is over %d bytes long", ErrInvalidKey, MaxKeyLength)
	case !utf8.ValidString(key) || strings.ContainsRune(key, 0):
		return fmt.Errorf("%w: the key must be UTF-8 without NUL", ErrInvalidKey)
	}
	for segment := range strings.FieldsFuncSeq(key, func(r rune) bool { return r == '/' || r == '\\' }) {
		if segment == ".." {
			return fmt.Errorf(`%w: the key has ".." as a segment`, ErrInvalidKey)
		}
	}
	// A GET of the bucket itself would list it.
	if clean := path.Clean(key); clean == "." || clean == "/" {
		return fmt.Errorf("%w: the key has no name in it", ErrInvalidKey)
	}
	return nil
}
