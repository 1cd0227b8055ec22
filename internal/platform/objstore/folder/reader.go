// Package folder keeps objects as files in a local folder.
package folder

import (
	"cmp"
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
	file, err := r.open(ctx, key)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	body, err := file.readWhole(options)
	if err != nil {
		return nil, err
	}
	etag := etagOf(body)
	if etag == options.IfNoneMatch {
		return nil, objstore.ErrNotModified
	}
	return &objstore.Object{Body: body, Metadata: file.metadata(key, etag)}, nil
}

func etagOf(body []byte) string { return fmt.Sprintf(`"%x"`, xxh3.Hash128(body).Bytes()) }

// An openFile is a regular file, and how it was when it was opened.
type openFile struct {
	*os.File
	opened fs.FileInfo
}

func (r *Reader) open(ctx context.Context, key string) (openFile, error) {
	if err := errors.Join(ctx.Err(), objstore.CheckKey(key)); err != nil {
		return openFile{}, err
	}
	// "/a" and "a//b" are keys of their own, which no file has.
	if !fs.ValidPath(key) {
		return openFile{}, objstore.ErrMissing
	}
	root, err := os.OpenRoot(r.dir)
	if err != nil {
		return openFile{}, fmt.Errorf("cannot open the store's folder: %w", cause(err))
	}
	defer root.Close()
	// Without O_NONBLOCK, opening a named pipe waits for a writer.
	file, err := root.OpenFile(key, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return openFile{}, classify(cause(err))
	}
	info, err := file.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = objstore.ErrMissing
	}
	if err != nil {
		_ = file.Close() // Nothing was written.
		return openFile{}, cause(err)
	}
	return openFile{file, info}, nil
}

func (f openFile) readWhole(options objstore.GetOptions) ([]byte, error) {
	body, err := options.ReadBody(f.File, f.opened.Size())
	if err != nil {
		return nil, err
	}
	return body, f.checkUnchanged()
}

func (f openFile) checkUnchanged() error {
	now, err := f.Stat()
	if err != nil || now.Size() != f.opened.Size() || !now.ModTime().Equal(f.opened.ModTime()) {
		return errors.New("the file changed while it was read")
	}
	return nil
}

func (f openFile) metadata(key, etag string) objstore.Metadata {
	contentType := cmp.Or(mime.TypeByExtension(path.Ext(key)), "application/octet-stream")
	return objstore.Metadata{ETag: etag, ContentType: contentType, Modified: f.opened.ModTime()}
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
		return fmt.Errorf("%w: %w", objstore.ErrInvalidKey, err)
	}
	return err
}
