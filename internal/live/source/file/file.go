// Package file reads live documents from local files.
package file

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"hotpath/internal/live"
	"hotpath/internal/platform/config"
)

// Config stands for a file:// URL, which needs no other settings.
type Config struct{}

// Check implements [live.BackEnd].
func (*Config) Check(at config.Place, scope live.Scope) {
	scope.CheckAllIn(at.Key("url"), scope.URL.FilePath())
}

// Open implements [live.BackEnd].
func (*Config) Open(_ context.Context, o live.OpenOptions) (live.Source, error) {
	return source(o.URL.FilePath()), nil
}

// A source is a path, which may have parameters.
type source string

func (s source) Reader(p live.Parameters) live.Reader {
	fixed := string(s)
	if len(p) > 0 {
		fixed, _, _ = strings.Cut(fixed, "{")
	}
	return &reader{path: p.Fill(string(s)), folder: filepath.Dir(fixed)}
}

func (source) MaxReads() int { return live.UsualMaxReads }

func (source) Close() {}

// A reader opens its file anew for every read and takes all of it, since neither its size and time
// nor a watch on it shows every rewrite or swapped link.
type reader struct {
	path string
	// folder holds the file, or all the files of a pattern.
	folder string
}

func (r *reader) Read(_ context.Context, limit int64) ([]byte, error) {
	info, err := os.Stat(r.path)
	if err != nil {
		return nil, r.explain(err)
	}
	if !info.Mode().IsRegular() { // Opening a pipe would wait for a writer.
		return nil, fmt.Errorf("%s is not a regular file", r.path)
	}
	f, err := os.Open(r.path)
	if err != nil {
		return nil, r.explain(err)
	}
	defer f.Close()
	// With room for all of it, a large file leaves no trail of outgrown buffers.
	text := bytes.NewBuffer(make([]byte, 0, min(info.Size(), limit)+bytes.MinRead))
	_, err = text.ReadFrom(io.LimitReader(f, limit+1))
	return text.Bytes(), err
}

// explain tells a file that is missing from a whole folder that is, such as a volume that is not
// mounted. That is an outage, and withdraws nothing.
func (r *reader) explain(err error) error {
	if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if _, err := os.Stat(r.folder); err != nil {
		return err
	}
	return fmt.Errorf("%w: there is no file %s", live.ErrMissing, r.path)
}
