package backfill

import (
	"bytes"
	"errors"
	"io"

	"hotpath/internal/events/event"
)

const (
	splitBufferSize = 1 << 20
	// maxValueSize is the most that one JSON value may take, which matters for a batch's envelope.
	maxValueSize = 32 << 20
	// maxTokenSize is more than any keyword or escape takes. A mistake that close to the end of what
	// has been read may only be a token that is cut in two.
	maxTokenSize = 16
)

var byteOrderMark = []byte("\ufeff")

// A splitter finds the JSON objects in a text: one to a line, indented, joined with nothing between,
// or in arrays. One that is not valid spoils no other.
type splitter struct {
	in io.Reader
	// err ended the input.
	err error
	// unread is the end of buffer.
	buffer, unread []byte
	// past has scanned the last item, if that was valid.
	past *event.Past

	// line and column are those of the first unread byte, from 1 and from 0.
	line, column int
	afterReturn  bool
	started      bool
	inArray      bool
	sawObject    bool
}

// An item is a valid JSON object, or else has a fault. It lasts until the next is read.
type item struct {
	text  []byte
	line  int
	fault string
}

var errOpenArray = errors.New("the JSON array does not end; the file is cut short, or a bracket or brace is missing")

func (s *splitter) reset(in io.Reader, past *event.Past) {
	if cap(s.buffer) != splitBufferSize {
		s.buffer = make([]byte, 0, splitBufferSize)
	}
	*s = splitter{in: in, past: past, buffer: s.buffer[:0], line: 1}
}

// fill reads more, and reports whether there was any. It moves the unread bytes.
func (s *splitter) fill() bool {
	had := len(s.unread)
	if s.err != nil || had >= maxValueSize {
		return false
	}
	// A value is scanned again after each fill, so a large one is read in ever larger steps.
	least := 1
	if had >= readBufferSize {
		least = min(had, maxValueSize-had)
	}
	if cap(s.buffer) < had+least {
		s.buffer = make([]byte, 0, had+least)
	}
	s.buffer = append(s.buffer[:0], s.unread...)
	for len(s.buffer) < had+least && s.err == nil {
		var n int
		n, s.err = s.in.Read(s.buffer[len(s.buffer):cap(s.buffer)])
		s.buffer = s.buffer[:len(s.buffer)+n]
	}
	s.unread = s.buffer
	return len(s.unread) > had
}

// peek returns the unread byte at i, if the text has one.
func (s *splitter) peek(i int) (c byte, ok bool) {
	for i >= len(s.unread) {
		if !s.fill() {
			return 0, false
		}
	}
	return s.unread[i], true
}

func (s *splitter) startsWith(prefix []byte) bool {
	if s.unread[0] != prefix[0] {
		return false
	}
	s.peek(len(prefix) - 1)
	return bytes.HasPrefix(s.unread, prefix)
}

// skipByte counts "\n", "\r\n" and a lone "\r" each as one line break.
func (s *splitter) skipByte() {
	c := s.unread[0]
	s.unread = s.unread[1:]
	s.column++
	if isBreak(c) {
		s.column = 0
	}
	if c == '\r' || c == '\n' && !s.afterReturn {
		s.line++
	}
	s.afterReturn = c == '\r'
}

func isBreak(c byte) bool { return c == '\n' || c == '\r' }

func countBreaks(text []byte) int {
	breaks := bytes.Count(text, []byte("\n"))
	if returns := bytes.Count(text, []byte("\r")); returns > 0 {
		breaks += returns - bytes.Count(text, []byte("\r\n"))
	}
	return breaks
}

// next returns io.EOF after the last item. With any error, the item has only a line.
func (s *splitter) next() (item, error) {
	for {
		c, ok := s.peek(0)
		switch {
		case !ok && s.inArray && errors.Is(s.err, io.EOF):
			return item{line: s.line}, errOpenArray
		case !ok:
			return item{line: s.line}, s.err
		case c <= ' ', c == ',':
			s.skipByte()
		case s.startsWith(byteOrderMark): // Files that were joined have one at each seam.
			s.unread = s.unread[len(byteOrderMark):]
		case c == '[' && s.opensArray():
			s.inArray = true
			s.skipByte()
		case c == ']' && s.inArray:
			s.inArray = false
			s.skipByte()
		default:
			return s.item()
		}
	}
}

// opensArray is false for a bracket that is more likely to start a bad line among good ones.
func (s *splitter) opensArray() bool {
	if s.inArray || !s.sawObject {
		return !s.inArray
	}
	for i := 1; ; i++ {
		c, ok := s.peek(i)
		if !ok || c > ' ' {
			return c == '{'
		}
	}
}

func (s *splitter) item() (item, error) {
	isFirst := !s.started
	s.started = true
	end, valid := s.scan()
	if valid && s.unread[0] == '{' && s.endsCleanly(s.unread[end:]) {
		it := item{text: s.unread[:end], line: s.line}
		s.sawObject = true
		s.skipObject(end)
		return it, nil
	}
	if isFirst {
		if err := refuseOtherFormats(s.unread); err != nil {
			return item{line: s.line}, err
		}
	}
	return s.skipBad(end, valid)
}

// scan reads on until it has the value that starts here and some of what follows, or a mistake.
func (s *splitter) scan() (end int, valid bool) {
	for {
		end, valid = s.past.Scan(s.unread)
		rest := s.unread[min(end, len(s.unread)):]
		needsMore := len(rest) < maxTokenSize && !bytes.ContainsAny(rest, "\r\n")
		if valid {
			needsMore = len(s.afterSeparator(rest)) == 0
		}
		if !needsMore {
			return end, valid
		}
		if !s.fill() {
			return s.past.Scan(s.unread) // The bytes may have moved.
		}
	}
}

// afterSeparator skips what may follow an object on its line.
func (s *splitter) afterSeparator(rest []byte) []byte {
	if s.inArray {
		return bytes.TrimLeft(rest, " \t")
	}
	return bytes.TrimLeft(rest, " \t,")
}

// endsCleanly is false for an object that a stray brace has closed too early.
func (s *splitter) endsCleanly(rest []byte) bool {
	rest = s.afterSeparator(rest)
	if len(rest) == 0 {
		return true
	}
	c := rest[0]
	return c < ' ' || c == '{' || c == '[' || c == ',' || c == byteOrderMark[0] || c == ']' && s.inArray
}

func (s *splitter) skipObject(size int) {
	text := s.unread[:size]
	s.unread = s.unread[size:]
	s.afterReturn = false
	s.column += size
	if breaks := countBreaks(text); breaks > 0 {
		s.line += breaks
		s.column = size - 1 - bytes.LastIndexAny(text, "\r\n")
	}
}
