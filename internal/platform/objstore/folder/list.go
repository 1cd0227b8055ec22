package folder

import (
	"context"
	"errors"
	"io/fs"
	"iter"
	"os"
	"slices"
	"strings"

	"hotpath/internal/platform/objstore"
)

// List implements objstore.Store. A link to a folder is listed as an object, and not followed.
func (s *Store) List(ctx context.Context, dir, from string) iter.Seq2[objstore.Entry, error] {
	return func(yield func(objstore.Entry, error) bool) { s.walk(ctx, dir, from, yield) }
}

// walk reports whether the listing is to go on.
func (s *Store) walk(ctx context.Context, dir, from string, yield func(objstore.Entry, error) bool) bool {
	keys, err := s.children(ctx, dir)
	if err != nil {
		yield(objstore.Entry{}, err)
		return false
	}
	for _, key := range keys {
		isFolder := strings.HasSuffix(key, "/")
		goOn := true
		switch {
		case isFolder && (key >= from || strings.HasPrefix(from, key)):
			goOn = s.walk(ctx, key, from, yield)
		case key >= from:
			entry := objstore.Entry{Key: key}
			// What keeps a file from having a size shows when it is opened.
			if info, err := os.Stat(s.path(key)); err == nil {
				entry.Size, entry.Modified = info.Size(), info.ModTime()
			}
			goOn = yield(entry, nil)
		}
		if !goOn {
			return false
		}
	}
	return true
}

// children returns the keys right below dir, sorted. A folder's ends in a slash, which puts it where
// the keys below it belong.
func (s *Store) children(ctx context.Context, dir string) ([]string, error) {
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	entries, err := os.ReadDir(s.path(dir))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var keys []string
	for _, entry := range entries {
		switch name := entry.Name(); {
		case strings.HasPrefix(name, "."):
		case entry.IsDir():
			keys = append(keys, dir+name+"/")
		default:
			keys = append(keys, dir+name)
		}
	}
	slices.Sort(keys)
	return keys, nil
}
