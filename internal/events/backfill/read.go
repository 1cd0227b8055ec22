// Package backfill reads files of past events. [Send] posts them to a server, as `hotpath send`
// does, and [Import] writes them straight to sinks. docs/import.md has the rules.
package backfill

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"hotpath/internal/events/event"
	"hotpath/internal/events/sink/archive"
	"hotpath/internal/platform/disk"
	"hotpath/internal/platform/objstore"
)

// A Place is where an event begins. In a Parquet file, Line is the row.
type Place struct {
	File string
	Line int
}

func (p Place) String() string { return fmt.Sprintf("%s:%d", p.File, p.Line) }

// ReadOptions are what both commands need to read their inputs.
type ReadOptions struct {
	// ClockTolerance is intake's, by which rejected events are restored.
	ClockTolerance time.Duration
	// Progress is told of the files' bytes as they are read, from any goroutine.
	Progress func(bytes int)
	Bad      func(at Place, reason string)
}

// A record is one valid event of a file, out of whatever it was wrapped in. It lasts until the next.
type record struct {
	at Place
	// ordinal counts the file's events before it, bad ones too.
	ordinal int
	// text is the event's JSON, and past has checked it.
	text []byte
	past *event.Past
	event.Facts
	// wasRejected says that it comes from a file under data_dir/rejected.
	wasRejected bool
}

// A reader turns inputs into records. It reports what is bad and goes on, past damaged files too.
type reader struct {
	ReadOptions
	visit func(*record) error
	// bad counts the reports.
	bad int
	// record.at is how far the reading has come.
	record record

	past     event.Past
	splitter splitter
	// These are kept from file to file, of which there may be millions.
	stored   *bufio.Reader
	unpacked *bufio.Writer
	gzip     gzip.Reader
}

const (
	readBufferSize  = 64 << 10
	readAheadSize   = 256 << 10
	gzipMagic       = "\x1f\x8b"
	parquetMagic    = "PAR1"
	cannotOpen      = "cannot read the file: "
	cannotReadOnFor = "cannot read on from here: "
)

var errInterrupted = errors.New("interrupted")

func newReader(o ReadOptions, visit func(*record) error) *reader {
	return &reader{ReadOptions: o, visit: visit, stored: bufio.NewReaderSize(nil, readBufferSize), unpacked: bufio.NewWriterSize(nil, readAheadSize)}
}

func (r *reader) report(at Place, reason string) {
	r.bad++
	r.Bad(at, reason)
}

// readAll stops only when ctx ends, a folder cannot be listed or visit fails.
func (r *reader) readAll(ctx context.Context, in *Inputs) error {
	open := func(ctx context.Context, file input) (objstore.File, error) {
		if file.store == nil {
			return objstore.File{}, errNoStore
		}
		return file.store.Open(ctx, file.entry.Key)
	}
	for file, opened := range objstore.OpenEach(ctx, in.all(ctx), open) {
		if file.err == nil {
			r.record.at, r.record.ordinal = Place{file.name, 1}, 0
			file.err = r.readInput(ctx, file, opened, in.options.Stdin)
		}
		if ctx.Err() != nil {
			return errInterrupted
		}
		if file.err != nil {
			return file.err
		}
	}
	return nil
}

var errNoStore = errors.New("the input is a stream")

func (r *reader) readInput(ctx context.Context, file input, opened objstore.Opened, stdin io.Reader) error {
	switch {
	case file.name == Stdin:
		return r.readStream(ctx, stdin)
	case file.store == nil:
		pipe, err := os.Open(file.name)
		if err != nil {
			return r.cannotRead(ctx, cannotOpen, err)
		}
		defer pipe.Close()
		return r.readStream(ctx, pipe)
	case opened.Err != nil && !objstore.ConcernsOneObject(opened.Err):
		return fmt.Errorf("cannot read %s: %w", file.name, opened.Err)
	case opened.Err != nil:
		return r.cannotRead(ctx, cannotOpen, opened.Err)
	}

	var magic [len(parquetMagic)]byte
	_, _ = opened.File.ReadAt(magic[:], 0) // An error comes again with the next read.
	if string(magic[:]) == parquetMagic {
		defer r.Progress(int(opened.File.Size()))
		return r.readParquet(ctx, opened.File, opened.File.Size())
	}
	r.stored.Reset(counted{opened.File, r.Progress})
	text, err := r.text()
	if err != nil {
		return r.cannotRead(ctx, cannotOpen, err)
	}
	ahead, stop := r.readAhead(text)
	defer stop()
	return r.readJSON(ctx, ahead)
}

// cannotRead reports a file that has to be given up, unless the user has stopped the command.
func (r *reader) cannotRead(ctx context.Context, what string, cause error) error {
	if ctx.Err() == nil {
		r.report(r.record.at, what+cause.Error())
	}
	return nil
}

// readStream deals with each event as soon as it has come, since the next may be long in coming.
func (r *reader) readStream(ctx context.Context, stream io.Reader) error {
	r.stored.Reset(counted{stream, r.Progress})
	magic, _ := r.stored.Peek(len(parquetMagic)) // An error comes again with the next read.
	if string(magic) != parquetMagic {
		text, err := r.text()
		if err != nil {
			return r.cannotRead(ctx, cannotOpen, err)
		}
		return r.readJSON(ctx, text)
	}
	// Parquet is read from its end.
	file, err := disk.NewScratch()
	if err != nil {
		return err
	}
	defer file.Close()
	size, err := io.Copy(file, r.stored)
	if err != nil {
		return r.cannotRead(ctx, cannotOpen, err)
	}
	return r.readParquet(ctx, file, size)
}

// text unpacks the stored bytes if they are gzipped, and honours a byte order mark.
func (r *reader) text() (io.Reader, error) {
	var text io.Reader = r.stored
	magic, _ := r.stored.Peek(len(gzipMagic)) // An error comes again with the next read.
	if string(magic) == gzipMagic {
		if err := r.gzip.Reset(r.stored); err != nil {
			return nil, err
		}
		text = &r.gzip
	}
	return transform.NewReader(text, unicode.BOMOverride(transform.Nop)), nil
}

// readAhead reads and unpacks on another core. stop waits for it.
func (r *reader) readAhead(text io.Reader) (_ io.Reader, stop func()) {
	out, in := io.Pipe()
	r.unpacked.Reset(in)
	var reading sync.WaitGroup
	reading.Go(func() {
		_, err := r.unpacked.ReadFrom(text)
		in.CloseWithError(cmp.Or(r.unpacked.Flush(), err))
	})
	return out, func() {
		_ = out.Close()
		reading.Wait()
	}
}

func (r *reader) readJSON(ctx context.Context, text io.Reader) error {
	r.splitter.reset(text, &r.past)
	for ctx.Err() == nil {
		it, err := r.splitter.next()
		r.record.at.Line = it.line
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case errors.Is(err, errNotJSON):
			return r.cannotRead(ctx, "", err)
		case err != nil:
			return r.cannotRead(ctx, cannotReadOnFor, err)
		case it.fault != "":
			r.skip(it.fault)
			continue
		}
		if err := r.unwrap(it.text); err != nil {
			return err
		}
	}
	return nil
}

func (r *reader) readParquet(ctx context.Context, file io.ReaderAt, size int64) error {
	for line, err := range archive.Parquet.Lines(file, size) {
		if err != nil || ctx.Err() != nil {
			return r.cannotRead(ctx, cannotReadOnFor, err)
		}
		if err := r.scanAndEmit(line, false); err != nil {
			return err
		}
		r.record.at.Line++
	}
	return nil
}

type counted struct {
	io.Reader
	count func(bytes int)
}

func (c counted) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	c.count(n)
	return n, err
}
