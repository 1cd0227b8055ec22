package step

import (
	"bytes"

	"github.com/go-json-experiment/json/jsontext"

	"hotpath/internal/events/event"
)

// A Change puts Text in the place of Line[From:To].
type Change struct {
	From, To int
	Text     []byte
	// isRemoval also takes a comma.
	isRemoval bool
}

// Removal is the change that takes a field out.
func Removal(f Field) Change { return Change{From: f.Key, To: f.End, isRemoval: true} }

// Setting is the change that Set makes, with keys that start at any field.
func (e *Event) Setting(at Field, value []byte, keys []string) (_ Change, ok bool) {
	for ; len(keys) > 0; keys = keys[1:] {
		inner, found := e.member(at.Start, keys[0])
		if !found {
			break
		}
		at = inner
	}
	if len(keys) == 0 {
		return Change{From: at.Start, To: at.End, Text: value}, true
	}
	nested := make([]byte, 0, len(value)+32*len(keys))
	for _, key := range keys {
		nested, _ = jsontext.AppendQuote(append(nested, '{'), key) // It puts U+FFFD for what is not UTF-8.
		nested = append(nested, ':')
	}
	nested = append(nested, value...)
	for range keys {
		nested = append(nested, '}')
	}
	switch old := e.Value(at); {
	case old[0] == 'n', string(old) == "{}":
		return Change{From: at.Start, To: at.End, Text: nested}, true
	case old[0] == '{':
		nested[0] = ','
		return Change{From: at.End - 1, To: at.End, Text: nested}, true
	}
	return Change{}, false
}

// Splice makes changes, which are in the order of the line and do not overlap.
func (e *Event) Splice(changes ...Change) {
	s := e.Splicer()
	for _, c := range changes {
		s.Add(c)
	}
	s.Done()
}

// A Splicer is Splice for changes that are found one by one, of which a sender could bring very many.
// The event stays as it is until Done.
type Splicer struct {
	event *Event
	// out has the result for the line up to copied.
	out     []byte
	copied  int
	changes int
}

// Splicer starts one.
func (e *Event) Splicer() Splicer { return Splicer{event: e, out: (*e.Scratch())[:0]} }

const (
	// Beyond maxJudged changes it is quicker to check the whole result than to judge each.
	maxJudged = 8
	// maxSpliced keeps a value for each of very many places from filling memory.
	maxSpliced = 2 * event.MaxEventSize
)

// Add copies the change's text.
func (s *Splicer) Add(c Change) {
	if len(s.out) > maxSpliced {
		return
	}
	e := s.event
	s.changes++
	e.isUnchecked = e.isUnchecked || s.changes > maxJudged || !e.isHarmless(c)
	s.out = append(append(s.out, e.Line[s.copied:c.From]...), c.Text...)
	s.copied = c.To
	switch {
	case !c.isRemoval:
	case e.Line[c.To] == ',':
		s.copied++
	default:
		s.out = bytes.TrimSuffix(s.out, []byte(","))
	}
}

// Done changes the event, and reports whether there was anything to change.
func (s *Splicer) Done() (changed bool) {
	switch e := s.event; {
	case s.changes == 0:
		return false
	case len(s.out) > maxSpliced:
		e.Fail(errTooLarge.Error())
		return false
	default:
		e.advance(append(s.out, e.Line[s.copied:]...))
		return true
	}
}

// isHarmless reports whether a change leaves the line in the stored form for certain. It does if it is
// within one of the event's objects, and that has too few brackets to nest too deeply.
func (e *Event) isHarmless(c Change) bool {
	for i := 0; ; i++ {
		f, ok := e.own(i)
		if !ok || c.From <= f.Start {
			return false
		}
		if c.To <= f.End {
			return brackets(c.Text) == 0 || 1+brackets(e.Value(f))+brackets(c.Text) <= event.MaxDepth
		}
	}
}

func brackets(json []byte) int {
	return bytes.Count(json, []byte("{")) + bytes.Count(json, []byte("["))
}
