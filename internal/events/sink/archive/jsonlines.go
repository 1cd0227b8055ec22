package archive

import (
	"bufio"
	"bytes"
	"io"
	"iter"

	"github.com/klauspost/compress/gzip"

	"hotpath/internal/events/event"
	"hotpath/internal/events/sink"
	"hotpath/internal/platform/jsongz"
)

// maxLineSize is far above event.MaxEventSize. It only bounds what a foreign file can cost.
const maxLineSize = 16 << 20

const ioBufferSize = 256 << 10

type jsonLines struct{}

func (jsonLines) Name() string      { return "jsonl" }
func (jsonLines) Extension() string { return ".jsonl.gz" }

func (jsonLines) NewEncoder(w io.Writer) Encoder { return &gzipEncoder{file: w} }

func (jsonLines) Lines(file io.ReaderAt, size int64) iter.Seq2[event.Line, error] {
	return func(yield func(event.Line, error) bool) {
		text, err := gzip.NewReader(bufio.NewReaderSize(io.NewSectionReader(file, 0, size), ioBufferSize))
		if err != nil {
			yield(nil, notEOF(err))
			return
		}
		source := &failureReader{Reader: text}
		lines := bufio.NewScanner(source)
		lines.Buffer(make([]byte, ioBufferSize), maxLineSize)
		lines.Split(func(data []byte, atEOF bool) (int, []byte, error) {
			// What is left when a read fails is part of a line, not the last one.
			return bufio.ScanLines(data, atEOF && !source.failed)
		})
		for lines.Scan() {
			isBlank := len(bytes.TrimSpace(lines.Bytes())) == 0
			if !isBlank && !yield(lines.Bytes(), nil) {
				return
			}
		}
		if lines.Err() != nil {
			yield(nil, lines.Err())
		}
	}
}

// notEOF keeps a file that is empty from passing for one that has ended.
func notEOF(err error) error {
	if err == io.EOF { //nolint:errorlint // Readers return it bare.
		return io.ErrUnexpectedEOF
	}
	return err
}

// A failureReader notes whether its input ended with an error.
type failureReader struct {
	io.Reader
	failed bool
}

func (r *failureReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	r.failed = err != nil && err != io.EOF
	return n, err
}

type gzipEncoder struct {
	file  io.Writer
	lines jsongz.Writer
}

func (e *gzipEncoder) Add(line event.Line) error {
	e.lines.Add(line)
	return e.drain()
}

// Join appends lines that are compressed already.
func (e *gzipEncoder) Join(lines jsongz.Part) error {
	e.lines.Join(lines)
	return e.drain()
}

func (e *gzipEncoder) drain() error {
	if e.lines.Buffered() < ioBufferSize {
		return nil
	}
	return e.lines.Drain(e.file)
}

func (e *gzipEncoder) Close() error {
	_, err := e.file.Write(e.lines.Finish())
	return err
}

type gzipSink struct{ writer }

func (jsonLines) newSink(w writer, _ sink.OpenOptions) sink.Sink {
	w.newDraft = func() draft { return new(gzipDraft) }
	return &gzipSink{w}
}

// Join implements sink.Joiner.
func (s *gzipSink) Join(lines jsongz.Part, earliest, latest int64) bool {
	if earliest/hourMillis != latest/hourMillis {
		return false
	}
	s.draftFor(earliest).(*gzipDraft).lines.Join(lines)
	return true
}

type gzipDraft struct{ lines jsongz.Writer }

func (d *gzipDraft) add(line event.Line)     { d.lines.Add(line) }
func (d *gzipDraft) held() int               { return d.lines.Buffered() }
func (d *gzipDraft) finish() ([]byte, error) { return d.lines.Finish(), nil }
