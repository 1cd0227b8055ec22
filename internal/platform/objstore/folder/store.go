package folder

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/gofrs/flock"

	"hotpath/internal/platform/disk"
	"hotpath/internal/platform/objstore"
)

const (
	// lockPatience is how long a Swap waits for another process's.
	lockPatience = time.Minute
	// maxSwapSize is the most that an object may have if it is to be swapped.
	maxSwapSize = 256 << 20
)

// A Store is an objstore.Store whose keys are paths below a folder, which need not exist yet.
type Store struct{ dir string }

// NewStore does not look at dir.
func NewStore(dir string) *Store { return &Store{dir} }

func (s *Store) path(key string) string { return filepath.Join(s.dir, filepath.FromSlash(key)) }

// Get implements objstore.Reader.
func (s *Store) Get(ctx context.Context, key string, options objstore.GetOptions) (*objstore.Object, error) {
	object, err := NewReader(s.dir).Get(ctx, key, options)
	return object, orMissing(err)
}

// orMissing gives a path that does not exist the contract's name.
func orMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return objstore.ErrMissing
	}
	return err
}

// Open implements objstore.Store.
func (s *Store) Open(ctx context.Context, key string) (objstore.File, error) {
	if ctx.Err() != nil {
		return objstore.File{}, ctx.Err()
	}
	// Without O_NONBLOCK, opening a named pipe waits for a writer.
	file, err := os.OpenFile(s.path(key), os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return objstore.File{}, classify(cause(err))
	}
	info, err := file.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = fmt.Errorf("%w: it is not an ordinary file", objstore.ErrInvalid)
	}
	if err != nil {
		return objstore.File{}, errors.Join(err, file.Close())
	}
	return objstore.File{SectionReader: io.NewSectionReader(file, 0, info.Size()), Closer: file}, nil
}

// prepare returns the path of a key that is about to be written, once its folder is durable.
func (s *Store) prepare(ctx context.Context, key string) (string, error) {
	err := cmp.Or(ctx.Err(), objstore.CheckKey(key))
	if err != nil {
		return "", err
	}
	name := s.path(key)
	return name, disk.MkdirAll(disk.OS, filepath.Dir(name))
}

// Upload implements objstore.Store.
func (s *Store) Upload(ctx context.Context, key string, write func(io.Writer) error) error {
	name, err := s.prepare(ctx, key)
	if err != nil {
		return err
	}
	file, err := disk.OS.Create(name)
	if err != nil {
		return err
	}
	err = write(io.NewOffsetWriter(file, 0))
	if err == nil {
		err = file.Sync()
	}
	err = cmp.Or(err, file.Close())
	if err != nil {
		return err
	}
	return disk.OS.SyncDir(filepath.Dir(name))
}

// Move implements objstore.Store.
func (s *Store) Move(ctx context.Context, from, to string) error {
	target, err := s.prepare(ctx, to)
	if err != nil {
		return err
	}
	err = os.Rename(s.path(from), target)
	if errors.Is(err, syscall.EXDEV) {
		err = moveToOtherDisk(s.path(from), target)
	}
	// If from is missing, an earlier Move may have been killed before it had synced.
	syncErr := disk.OS.SyncDir(filepath.Dir(target))
	return cmp.Or(syncErr, orMissing(err))
}

// moveToOtherDisk is for a folder that is a link or a mount. The copy is hidden until it is whole.
func moveToOtherDisk(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	hidden := filepath.Join(filepath.Dir(to), "."+filepath.Base(from))
	err = disk.ReplaceWith(disk.OS, hidden, func(w io.Writer) error {
		_, err := io.Copy(w, source)
		return err
	})
	if err != nil {
		return err
	}
	if err := cmp.Or(os.Rename(hidden, to), disk.OS.SyncDir(filepath.Dir(to))); err != nil {
		return err
	}
	return os.Remove(from)
}

// Swap implements objstore.Store, under a lock on a hidden file in the object's folder.
func (s *Store) Swap(ctx context.Context, key, etag string, data []byte) (string, error) {
	name, err := s.prepare(ctx, key)
	if err != nil {
		return "", err
	}
	// NFS gives an exclusive lock only on a file that is open for writing.
	lock := flock.New(filepath.Join(filepath.Dir(name), ".lock"), flock.SetFlag(os.O_CREATE|os.O_RDWR), flock.SetPermissions(0o660))
	waiting, cancel := context.WithTimeout(ctx, lockPatience)
	defer cancel()
	_, err = lock.TryLockContext(waiting, 2*time.Millisecond)
	if err != nil {
		return "", fmt.Errorf("cannot lock %s: %w", lock.Path(), err)
	}
	defer lock.Close()

	current, err := s.Get(ctx, key, objstore.GetOptions{MaxSize: maxSwapSize})
	if errors.Is(err, objstore.ErrMissing) {
		current = new(objstore.Object)
	} else if err != nil {
		return "", err
	}
	if current.ETag != etag {
		return "", objstore.ErrChanged
	}
	return etagOf(data), disk.Replace(disk.OS, name, data)
}

// Delete implements objstore.Store.
func (s *Store) Delete(ctx context.Context, keys ...string) error {
	changed := map[string]bool{}
	for _, key := range keys {
		err := cmp.Or(ctx.Err(), objstore.CheckKey(key))
		if err != nil {
			return err
		}
		err = os.Remove(s.path(key))
		isFullFolder := strings.HasSuffix(key, "/") && errors.Is(err, fs.ErrExist)
		if err != nil && !isFullFolder && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		changed[filepath.Dir(s.path(key))] = true
	}
	for dir := range changed {
		err := disk.OS.SyncDir(dir)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}
