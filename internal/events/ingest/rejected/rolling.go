package rejected

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"
	"iter"
	"log/slog"
	"maps"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"hotpath/internal/platform/disk"
)

// rollingFiles keeps the latest lines in a folder, within a limit on their total size. Each source has
// files of its own, and room is taken from the source that uses most, so that a flood costs no other
// source its lines. A failure to write is logged and goes no further: the client has been told that the
// event was not taken.
type rollingFiles struct {
	fs    disk.FS
	dir   string
	limit int64
	log   *slog.Logger

	open map[string]*openFile // by source
	// used is the folder's size when it was last measured, and what has been written since.
	used   int64
	warned time.Time
}

type openFile struct {
	*bufio.Writer
	file disk.File
	name string
	room int64
}

// reserve returns where to write a source's line of that length. Errors in writing wait for flush.
func (f *rollingFiles) reserve(source string, length int) io.Writer {
	size := int64(length)
	if size > f.limit {
		return io.Discard
	}
	if current := f.open[source]; current != nil && size > current.room {
		f.closeFile(source)
	}
	var err error
	if f.open[source] == nil || f.used+size > f.limit {
		err = f.makeRoom(size)
	}
	if err == nil && f.open[source] == nil {
		err = f.create(source, max(size, f.limit/8))
	}
	if err != nil {
		f.warn(err)
		return io.Discard
	}
	f.open[source].room -= size
	f.used += size
	return f.open[source].Writer
}

func (f *rollingFiles) create(source string, room int64) error {
	name := time.Now().UTC().Format("20060102T150405.000000000Z") + "-" + url.QueryEscape(source) + ".jsonl"
	file, err := f.fs.Create(filepath.Join(f.dir, name))
	if err != nil {
		return err
	}
	f.open[source] = &openFile{bufio.NewWriterSize(io.NewOffsetWriter(file, 0), 32<<10), file, name, room}
	return nil
}

// bySource lists each source's files, oldest first. Those with no source in their name count as one's.
func (f *rollingFiles) bySource() (map[string][]string, error) {
	names, err := f.fs.List(f.dir)
	files := map[string][]string{}
	for _, name := range names {
		if stem, isOurs := strings.CutSuffix(name, ".jsonl"); isOurs {
			_, source, _ := strings.Cut(stem, "-")
			files[source] = append(files[source], name)
		}
	}
	return files, err
}

// makeRoom measures the folder, and removes files until it can take size more bytes.
func (f *rollingFiles) makeRoom(size int64) error {
	f.flush()
	if err := f.fs.Mkdir(f.dir); err != nil {
		return err
	}
	files, err := f.bySource()
	if err != nil {
		return err
	}
	sizes, usage := map[string]int64{}, map[string]int64{}
	f.used = 0
	for source, names := range files {
		for _, name := range names {
			sizes[name] = f.sizeOf(name)
			usage[source] += sizes[name]
		}
		f.used += usage[source]
	}
	for f.used+size > f.limit {
		largest := slices.MaxFunc(slices.Collect(maps.Keys(usage)), func(a, b string) int { return cmp.Compare(usage[a], usage[b]) })
		oldest := files[largest][0]
		if err := f.remove(oldest); err != nil {
			return err
		}
		files[largest] = files[largest][1:]
		usage[largest] -= sizes[oldest]
		f.used -= sizes[oldest]
	}
	return nil
}

func (f *rollingFiles) remove(name string) error {
	for source, current := range f.open {
		if current.name == name {
			f.closeFile(source)
		}
	}
	return f.fs.Remove(filepath.Join(f.dir, name))
}

// sizeOf returns 0 for a file that cannot be read.
func (f *rollingFiles) sizeOf(name string) int64 {
	file, err := f.fs.Open(filepath.Join(f.dir, name))
	if err != nil {
		return 0
	}
	defer file.Close()
	size, _ := file.Size()
	return size
}

// backward yields the lines in the last limit bytes of some files, newest first. It passes over a file that cannot be read.
func (f *rollingFiles) backward(names []string, limit int64) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for _, name := range slices.Backward(names) {
			text, err := f.readEnd(name, limit)
			if err != nil {
				f.log.Warn("cannot read earlier rejected events", "error", err)
				continue
			}
			limit -= int64(len(text))
			for len(text) > 0 {
				start := bytes.LastIndexByte(text[:len(text)-1], '\n') + 1
				if !yield(text[start:]) {
					return
				}
				text = text[:start]
			}
			if limit == 0 {
				return
			}
		}
	}
}

func (f *rollingFiles) readEnd(name string, limit int64) ([]byte, error) {
	file, err := f.fs.Open(filepath.Join(f.dir, name))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	size, err := file.Size()
	if err != nil || size == 0 {
		return nil, err
	}
	end := make([]byte, min(size, limit))
	_, err = file.ReadAt(end, size-int64(len(end)))
	return end, err
}

func (f *rollingFiles) flush() {
	for source, current := range f.open {
		if current.Flush() != nil {
			f.closeFile(source) // The next line must not go behind half of this one.
		}
	}
}

func (f *rollingFiles) close() {
	for source := range f.open {
		f.closeFile(source)
	}
}

func (f *rollingFiles) closeFile(source string) {
	current := f.open[source]
	delete(f.open, source)
	if err := errors.Join(current.Flush(), current.file.Close()); err != nil {
		f.warn(err)
	}
}

func (f *rollingFiles) warn(err error) {
	if time.Since(f.warned) >= time.Minute {
		f.warned = time.Now()
		f.log.Warn("cannot keep rejected events", "error", err)
	}
}
