package rejected

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"iter"
	"log/slog"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"hotpath/internal/platform/disk"
)

// rollingFiles keeps the latest lines in a folder, within a limit on their total size. A failure to
// write is logged and goes no further: the client has been told that the event was not taken.
type rollingFiles struct {
	fs    disk.FS
	dir   string
	limit int64
	log   *slog.Logger

	file   disk.File
	writer *bufio.Writer
	room   int64 // left in file
	warned time.Time
}

// reserve returns where to write a line of that length. Errors in writing wait for flush.
func (f *rollingFiles) reserve(length int) io.Writer {
	size := int64(length)
	if size > f.limit {
		return io.Discard
	}
	if f.file == nil || size > f.room {
		if err := f.roll(max(size, f.limit/8)); err != nil {
			f.warn(err)
			return io.Discard
		}
	}
	f.room -= size
	return f.writer
}

// roll starts a file of up to size bytes, and removes the oldest ones to make room for it.
func (f *rollingFiles) roll(size int64) error {
	f.close()
	if err := f.fs.Mkdir(f.dir); err != nil {
		return err
	}
	names, err := f.fs.List(f.dir)
	if err != nil {
		return err
	}
	total := size
	for _, name := range slices.Backward(names) {
		if !strings.HasSuffix(name, ".jsonl") {
			continue
		}
		total += f.sizeOf(name)
		if total <= f.limit {
			continue
		}
		if err := f.fs.Remove(filepath.Join(f.dir, name)); err != nil {
			return err
		}
	}
	name := time.Now().UTC().Format("20060102T150405.000000000Z") + ".jsonl"
	f.file, err = f.fs.Create(filepath.Join(f.dir, name))
	if err != nil {
		return err
	}
	f.writer, f.room = bufio.NewWriterSize(io.NewOffsetWriter(f.file, 0), 64<<10), size
	return nil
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

// backward yields the lines in the last limit bytes of the files, newest first. It passes over a file that cannot be read.
func (f *rollingFiles) backward(limit int64) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		names, _ := f.fs.List(f.dir) // There is no folder before the first line.
		for _, name := range slices.Backward(names) {
			if limit == 0 || !strings.HasSuffix(name, ".jsonl") {
				continue
			}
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
	if f.file != nil && f.writer.Flush() != nil {
		f.close() // The next line must not go behind half of this one.
	}
}

func (f *rollingFiles) close() {
	if f.file != nil {
		if err := errors.Join(f.writer.Flush(), f.file.Close()); err != nil {
			f.warn(err)
		}
		f.file = nil
	}
}

func (f *rollingFiles) warn(err error) {
	if time.Since(f.warned) >= time.Minute {
		f.warned = time.Now()
		f.log.Warn("cannot keep rejected events", "error", err)
	}
}
