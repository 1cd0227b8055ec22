package archive

import (
	"errors"
	"io"
	"iter"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"hotpath/internal/events/event"
	"hotpath/internal/events/sink"
)

// A Format is a way to keep events in a file. One archive may hold files of several.
type Format interface {
	// Name is the value of the format setting.
	Name() string
	// Extension ends the names of its files, and starts with a dot.
	Extension() string
	// NewEncoder starts a file on w. Its memory does not grow with the file.
	NewEncoder(w io.Writer) Encoder
	// Lines streams a file's events in order. A line has no line break, and lasts until the next.
	// If the file is damaged or cut short, the sequence ends with an error.
	Lines(file io.ReaderAt, size int64) iter.Seq2[event.Line, error]

	// newSink completes w with a way to gather batches, from lines that are known to be valid.
	newSink(w writer, o sink.OpenOptions) sink.Sink
}

// An Encoder writes one file.
type Encoder interface {
	// Add appends an event. The line may be reused once Add returns.
	Add(line event.Line) error
	// Close writes the end of the file. It leaves the writer open.
	Close() error
}

// The formats.
var (
	// JSONLines is gzipped JSON Lines. Its lines come back byte for byte.
	JSONLines Format = jsonLines{}
	// Parquet has the columns of package table. Its lines come back as the same events, but with
	// their top-level keys in the order of the columns.
	Parquet Format = parquetFormat{}

	Formats = []Format{JSONLines, Parquet}
)

// FormatOf returns the format that a file's name stands for, or nil.
func FormatOf(name string) Format {
	for _, format := range Formats {
		if strings.HasSuffix(name, format.Extension()) {
			return format
		}
	}
	return nil
}

// formatNamed returns JSONLines for a name that is not set.
func formatNamed(name string) Format {
	if name == Parquet.Name() {
		return Parquet
	}
	return JSONLines
}

// ErrNotAnEvent is an encoder's error for a line that its format cannot hold. The file is unharmed.
var ErrNotAnEvent = errors.New("the line is not a JSON object in UTF-8")

func isObject(line event.Line) bool {
	return len(line) > 0 && line[0] == '{' && gjson.ValidBytes(line) && utf8.Valid(line)
}
