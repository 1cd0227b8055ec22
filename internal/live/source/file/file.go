// Package file reads a live document from a local file.
package file

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"hotpath/internal/live"
)

// A Source is the path of a file. Every read opens it anew and takes all of it, since neither its
// size and time nor a watch on it shows every rewrite or swapped link.
type Source string

// Read implements [live.Source].
func (s Source) Read(_ context.Context, limit int64) ([]byte, error) {
	path := string(s)
	// Opening a pipe would wait for a writer.
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file", path)
	}
	f, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%w: there is no file %s", live.ErrMissing, path)
	}
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return live.ReadAll(f, limit)
}

// Close implements [live.Source].
func (Source) Close() {}
