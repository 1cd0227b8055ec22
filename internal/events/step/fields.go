package step

import (
	"bytes"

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
