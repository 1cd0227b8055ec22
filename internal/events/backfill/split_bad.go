package backfill

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"

	"hotpath/internal/events/event"
)

var errNotJSON = errors.New("what is read is JSON (one event to a line, an array, or a batch), gzipped or not, and Hotpath's own Parquet")

var startsJSON = regexp.MustCompile(`(?:^|[\r\n])[ \t]*[{\[]`)

// refuseOtherFormats spares the user a report on each line of a file that has no JSON at all. head
// is as much of its start as has been read.
func refuseOtherFormats(head []byte) error {
	head = head[:min(len(head), readBufferSize)]
	isBinary := bytes.IndexByte(head, 0) >= 0 && !bytes.Contains(head, []byte("}\n{"))
	switch {
	case isBinary:
		return fmt.Errorf("this is not UTF-8 text, nor UTF-16 with a byte order mark, so it is not read; %w", errNotJSON)
	case !startsJSON.Match(head) && bytes.ContainsAny(head, ",;\t|"):
		return fmt.Errorf("this looks like CSV, which is not read; %w", errNotJSON)
	}
	return nil
}

// skipBad passes over what is not a valid object. end and valid are what the scan made of it.
func (s *splitter) skipBad(end int, valid bool) (item, error) {
	it := item{line: s.line}
	isObject := s.unread[0] == '{'
	filledBuffer := len(s.unread) >= maxValueSize && end >= len(s.unread)-maxTokenSize
	end = min(end, len(s.unread))
	mistake := ""
	if end < len(s.unread) {
		mistake = fmt.Sprintf("unexpected %q at byte %d", s.unread[end:end+1], end+1)
		if breaks := countBreaks(s.unread[:end]); breaks > 0 {
			mistake = fmt.Sprintf("unexpected %q on line %d", s.unread[end:end+1], s.line+breaks)
		}
	}

	size, textEnded := s.skipToEnd()
	switch {
	case textEnded && !errors.Is(s.err, io.EOF):
		return it, s.err // The damage explains the rest.
	case filledBuffer:
		it.fault = fmt.Sprintf("this JSON value is over %d MiB; if it is a batch, `jq -c '.batch[]'` takes the events out", maxValueSize>>20)
	case !isObject && size > event.MaxEventSize:
		it.fault = fmt.Sprintf("the event is over %d KiB", event.MaxEventSize>>10)
	case valid && !isObject:
		it.fault = "the event is not a JSON object"
	case valid:
		it.fault = "the event is not valid JSON: more follows its closing brace"
	case end >= size || mistake == "":
		it.fault = "the event is not valid JSON: it ends too soon"
	default:
		it.fault = "the event is not valid JSON: " + mistake
	}
	return it, nil
}

// skipToEnd guesses where a bad value ends, by the layout around it. It returns the value's size.
func (s *splitter) skipToEnd() (size int, textEnded bool) {
	var open nesting
	indent := s.column
	skipped := 0
	for {
		c, ok := s.peek(0)
		if !ok {
			return size, true
		}
		if skipped > 0 && s.endsBefore(c, &open, indent) {
			return size, false
		}
		open.follow(c)
		s.skipByte()
		skipped++
		if c > ' ' {
			size = skipped
		}
	}
}

// endsBefore reports whether c belongs to what follows a bad value.
func (s *splitter) endsBefore(c byte, open *nesting, indent int) bool {
	switch {
	case open.inString && !isBreak(c):
		return false
	case c == '{' && open.previous == '}': // No JSON has this, so it is a seam between joined objects.
		return true
	case s.inArray:
		return open.depth == 0 && (c == ',' || c == ']')
	case isBreak(c):
		return open.depth == 0
	}
	// An indented object goes on as long as its lines are indented further, and through its closing brace.
	isFirstOfLine := open.onNewLine && c > ' '
	return isFirstOfLine && s.column <= indent && c != '}'
}

// nesting follows a value through its strings and brackets.
type nesting struct {
	depth             int
	inString, escaped bool
	// previous is the last byte outside strings that is not white space.
	previous byte
	// onNewLine says that the line has had only white space so far.
	onNewLine bool
}

func (n *nesting) follow(c byte) {
	switch {
	case n.escaped:
		n.escaped = false
	case n.inString:
		n.inString = c != '"'
		n.escaped = c == '\\'
	case c == '"':
		n.inString = true
	case c == '{' || c == '[':
		n.depth++
	case (c == '}' || c == ']') && n.depth > 0:
		n.depth--
	}
	if isBreak(c) { // No string has a raw line break, so one ends a string that lacks its quote.
		n.inString, n.escaped = false, false
	}
	n.onNewLine = isBreak(c) || n.onNewLine && c <= ' '
	if c > ' ' && !n.inString {
		n.previous = c
	}
}
