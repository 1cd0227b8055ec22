package step

import (
	"hotpath/internal/platform/jsonpath"
	"hotpath/internal/platform/rawjson"
)

// Find shows each value that the compiled paths select, in the order of the line, with the indexes of
// those paths. It looks within that value too if visit returns true. The event must not change meanwhile.
func (e *Event) Find(paths *jsonpath.State, visit func(f Field, selected []int) (within bool)) {
	if len(paths.Selected) > 0 && !visit(e.Root(), paths.Selected) {
		return
	}
	for i := 0; ; i++ {
		f, ok := e.own(i)
		if !ok {
			return
		}
		if state := paths.Key(e.keyOf(f)); state != nil {
			e.findAt(f.Key, f.Start, state, visit)
		}
	}
}

// findAt returns the end of the value at start.
func (e *Event) findAt(key, start int, state *jsonpath.State, visit func(Field, []int) bool) int {
	line := e.Line
	if state == nil {
		return rawjson.ValueEnd(line, start)
	}
	if len(state.Selected) > 0 {
		end := rawjson.ValueEnd(line, start)
		if !visit(Field{key, start, end}, state.Selected) {
			return end
		}
	}
	isObject := line[start] == '{'
	if !isObject && line[start] != '[' {
		return rawjson.ValueEnd(line, start)
	}
	at := start + 1
	for index := 0; line[at] != '}' && line[at] != ']'; index++ {
		if index > 0 {
			at++
		}
		if isObject {
			colon, escaped := rawjson.StringEnd(line, at)
			at = e.findAt(at, colon+1, state.Key(rawjson.Unquote(line[at:colon], escaped)), visit)
		} else {
			at = e.findAt(at, at, state.Index(index), visit)
		}
	}
	return at + 1
}
