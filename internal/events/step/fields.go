package step

import (
	"bytes"

	"github.com/go-json-experiment/json/jsontext"

	"hotpath/internal/events/event"
	"hotpath/internal/platform/rawjson"
)

// A Field is where a value lies in an event's line.
type Field struct {
	// Key is where its key starts. For an element of an array, that is Start.
	Key, Start, End int
}

// Value returns a field's JSON, which lasts until the event changes.
func (e *Event) Value(f Field) []byte { return e.Line[f.Start:f.End] }

// Root is the whole event.
func (e *Event) Root() Field { return Field{End: len(e.Line)} }

// A fieldIndex has the event's own members, as far as any step has had to read them.
type fieldIndex struct {
	found []Field
}

func (x *fieldIndex) reset() { x.found = x.found[:0] }

// own returns the event's i-th member. Those before it must have been asked for.
func (e *Event) own(i int) (_ Field, ok bool) {
	x := &e.fields
	if i < len(x.found) {
		return x.found[i], true
	}
	at := len("{")
	if i > 0 {
		at = x.found[i-1].End + len(",")
	}
	if at >= len(e.Line) || e.Line[at] != '"' {
		return Field{}, false
	}
	colon, _ := rawjson.StringEnd(e.Line, at)
	x.found = append(x.found, Field{at, colon + 1, rawjson.ValueEnd(e.Line, colon+1)})
	return x.found[i], true
}

func (e *Event) keyOf(f Field) []byte {
	quoted := e.Line[f.Key : f.Start-len(":")]
	return rawjson.Unquote(quoted, bytes.IndexByte(quoted, '\\') >= 0)
}

// member finds a key in the value that starts at that index. There is none unless it is an object.
func (e *Event) member(start int, key string) (_ Field, ok bool) {
	if start == 0 {
		for i := 0; ; i++ {
			f, ok := e.own(i)
			if !ok || f.Start-f.Key >= len(key)+len(`"":`) && string(e.keyOf(f)) == key {
				return f, ok
			}
		}
	}
	line := e.Line
	if line[start] != '{' {
		return Field{}, false
	}
	for at := start + 1; line[at] == '"'; {
		colon, escaped := rawjson.StringEnd(line, at)
		end := rawjson.ValueEnd(line, colon+1)
		if string(rawjson.Unquote(line[at:colon], escaped)) == key {
			return Field{at, colon + 1, end}, true
		}
		if line[end] != ',' {
			break
		}
		at = end + 1
	}
	return Field{}, false
}

// Lookup follows keys down from a field.
func (e *Event) Lookup(from Field, keys ...string) (_ Field, ok bool) {
	for _, key := range keys {
		if from, ok = e.member(from.Start, key); !ok {
			return Field{}, false
		}
	}
	return from, true
}

// Get returns the JSON of the value under those keys, or nil. It lasts until the event changes.
func (e *Event) Get(keys ...string) []byte {
	if f, ok := e.Lookup(e.Root(), keys...); ok {
		return e.Value(f)
	}
	return nil
}

// Text returns what the string under those keys says, and nil for any other value.
func (e *Event) Text(keys ...string) []byte {
	if value := e.Get(keys...); len(value) > 0 && value[0] == '"' {
		return rawjson.Text(value)
	}
	return nil
}

// Set puts compact JSON under those keys, and makes the objects on the way that are absent or null. If
// another value is in the way, it changes nothing and returns false.
func (e *Event) Set(value []byte, keys ...string) bool {
	change, ok := e.Setting(e.Root(), value, keys)
	if ok {
		e.Splice(change)
	}
	return ok
}

// Delete removes the value under those keys, if there is one.
func (e *Event) Delete(keys ...string) {
	if f, ok := e.Lookup(e.Root(), keys...); ok {
		e.Splice(Removal(f))
	}
}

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
	if len(changes) == 0 {
		return
	}
	out, copied := (*e.Scratch())[:0], 0
	for _, c := range changes {
		e.isUnchecked = e.isUnchecked || !e.isHarmless(c)
		out = append(append(out, e.Line[copied:c.From]...), c.Text...)
		copied = c.To
		switch {
		case !c.isRemoval:
		case e.Line[copied] == ',':
			copied++
		default:
			out = bytes.TrimSuffix(out, []byte(","))
		}
		if len(out) > MaxExtraSize { // A value for each of very many places must not fill memory.
			e.Fail(errTooLarge.Error())
			return
		}
	}
	e.advance(append(out, e.Line[copied:]...))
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
