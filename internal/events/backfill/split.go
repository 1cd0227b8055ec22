package backfill

import (
	"bufio"
	"bytes"
	"errors"
	"io"

	"hotpath/internal/events/event"
)

// maxItemSize leaves room for the indentation of the largest event.
const maxItemSize = 4 * event.MaxEventSize

// A splitter finds the events in JSON Lines or in JSON arrays. It only looks for their ends, so one
// that is not valid JSON spoils no other.
type splitter struct {
	in *bufio.Reader
	// line is that of the last byte read, from 1.
	line      int
	previous  byte
	jsonLines bool // known from the first value on
	inArray   bool
	text      []byte
}

// An item is the text of what should be one event. It lasts until the next is read.
type item struct {
	text []byte
	line int
	// tooLong says that text is only the beginning.
	tooLong bool
}

var errOpenArray = errors.New("the JSON array does not end; the file is cut short, or a bracket or brace is missing")

func newSplitter(r io.Reader) *splitter {
	return &splitter{in: bufio.NewReaderSize(r, 64<<10), line: 1}
}

func isBreak(c byte) bool { return c == '\n' || c == '\r' }

func (s *splitter) read() (byte, error) {
	c, err := s.in.ReadByte()
	if err != nil {
		return 0, err
	}
	if s.previous == '\n' || s.previous == '\r' && c != '\n' {
		s.line++
	}
	s.previous = c
	return c, nil
}

// next returns io.EOF after the last item.
func (s *splitter) next() (item, error) {
	for {
		c, err := s.read()
		switch {
		case errors.Is(err, io.EOF) && s.inArray:
			return item{}, errOpenArray
		case err != nil:
			return item{}, err
		case c <= ' ', s.inArray && c == ',':
		case c == '[' && !s.inArray && !s.jsonLines:
			s.inArray = true
		case c == ']' && s.inArray:
			s.inArray = false
		default:
			it, err := s.item(c)
			// Files that were joined have a byte order mark at each seam.
			if it.text = bytes.TrimSpace(bytes.TrimPrefix(it.text, []byte("\ufeff"))); len(it.text) > 0 || err != nil {
				return it, err
			}
		}
	}
}

// item reads on from c to the end of the line or, in an array, of the element.
func (s *splitter) item(c byte) (it item, err error) {
	it.line, s.text = s.line, s.text[:0]
	s.jsonLines = !s.inArray
	var element nesting
	for ; err == nil; c, err = s.read() {
		if s.jsonLines && isBreak(c) || s.inArray && element.endsBefore(c) {
			s.inArray = s.inArray && c != ']'
			break
		}
		if it.tooLong = len(s.text) == maxItemSize; !it.tooLong {
			s.text = append(s.text, c)
		}
	}
	if it.text = s.text; errors.Is(err, io.EOF) {
		err = nil
	}
	return it, err
}

// nesting follows an array's element through its strings and brackets.
type nesting struct {
	depth             int
	inString, escaped bool
}

func (n *nesting) endsBefore(c byte) bool {
	switch {
	case n.escaped:
		n.escaped = false
	case n.inString:
		// No string has a raw line break, so one ends a string that lacks its quote.
		n.inString, n.escaped = c != '"' && !isBreak(c), c == '\\'
	case c == '"':
		n.inString = true
	case n.depth == 0 && (c == ',' || c == ']'):
		return true
	case c == '{' || c == '[':
		n.depth++
	case (c == '}' || c == ']') && n.depth > 0:
		n.depth--
	}
	return false
}
