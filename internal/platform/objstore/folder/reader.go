// Package folder keeps objects as files in a local folder.
package folder

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"mime"
	"os"
	"path"
	"syscall"

	"github.com/zeebo/xxh3"

	"hotpath/internal/platform/objstore"
)

// A Reader is an objstore.Reader whose keys are paths below a folder, with forward slashes.
type Reader struct{ dir string }

// NewReader does not look at dir. Each Get opens it anew, so it may appear or be replaced later.
func NewReader(dir string) *Reader { return &Reader{dir} }

// Get implements objstore.Reader. The ETag is a hash of the content: unlike a modification time it
// is the same on every node, and tells apart two writes within one tick of the clock.
func (r *Reader) Get(ctx context.Context, key string, options objstore.GetOptions) (*objstore.Object, error) {
	if err := errors.Join(ctx.Err(), objstore.CheckKey(key)); err != nil {
		return nil, err
	}
	// "/a" and "a//b" are keys of their own, which no file has.
	if !fs.ValidPath(key) {
		return nil, objstore.ErrMissing
	}
	body, err := r.read(key, options)
	if err != nil {
		return nil, err
	}
	etag := etagOf(body)
	if etag == options.IfNoneMatch {
		return nil, objstore.ErrNotModified
	}
	contentType := mime.TypeByExtension(path.Ext(key))
	if contentType == "" {
		contentType = "application/octet-stream"
	}
	return &objstore.Object{Body: body, ETag: etag, ContentType: contentType}, nil
}

func etagOf(body []byte) string { return fmt.Sprintf(`"%x"`, xxh3.Hash128(body).Bytes()) }

func (r *Reader) read(key string, options objstore.GetOptions) ([]byte, error) {
	root, err := os.OpenRoot(r.dir)
	if err != nil {
		return nil, fmt.Errorf("cannot open the store's folder: %w", cause(err))
	}
	defer root.Close()
	// Without O_NONBLOCK, opening a named pipe waits for a writer.
	file, err := root.OpenFile(key, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, classify(cause(err))
	}
	defer file.Close()
	before, err := file.Stat()
	if err != nil {
		return nil, cause(err)
	}
	if !before.Mode().IsRegular() {
		return nil, objstore.ErrMissing
	}
	body, err := options.ReadBody(file, before.Size())
	if err != nil {
		return nil, err
	}
	after, err := file.Stat()
	if err != nil || after.Size() != before.Size() || !after.ModTime().Equal(before.ModTime()) {
		return nil, errors.New("the file changed while it was read")
	}
	return body, nil
}

// cause leaves out the path, which is no business of a remote caller's.
func cause(err error) error {
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		return e.Err
	}
	return err
}

func classify(err error) error {
	_, fromSystem := errors.AsType[syscall.Errno](err)
	switch {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ENOTDIR), errors.Is(err, syscall.ENAMETOOLONG):
		return objstore.ErrMissing
	case errors.Is(err, fs.ErrPermission):
		return objstore.ErrForbidden
	case !fromSystem, errors.Is(err, syscall.ELOOP): // os.Root has no exported error for a link that leads out.
		return fmt.Errorf("%w: %w", objstore.ErrInvalid, err)
	}
	return err
}
