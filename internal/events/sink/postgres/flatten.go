package postgres

import (
	"fmt"

	"github.com/tidwall/gjson"
)

// maxPaths bounds the memory that events with ever new keys can take.
const maxPaths = 20_000

// A flattener takes events apart.
type flattener struct {
	roots map[*layout]*path
	paths int
	slots map[string]*slot // by column
	// messages counts those that have been taken apart.
	messages int
	fields   []field
}

func newFlattener() *flattener {
	return &flattener{roots: map[*layout]*path{}, slots: map[string]*slot{}}
}

func (f *flattener) root(l *layout) *path {
	if f.paths > maxPaths {
		clear(f.roots)
		clear(f.slots)
		f.paths = 0
	}
	if f.roots[l] == nil {
		f.roots[l] = &path{layout: l}
	}
	return f.roots[l]
}

func (f *flattener) child(parent *path, key string) *path {
	if known := parent.children[key]; known != nil {
		return known
	}
	f.paths++
	child := parent.addChild(key)
	if child.column != "" && f.slots[child.column] == nil {
		f.slots[child.column] = new(slot)
	}
	child.slot = f.slots[child.column]
	return child
}

// flatten takes a stored line apart. The message lasts until the next call. An error says why no table
// can ever hold the event.
func (f *flattener) flatten(line string) (*message, error) {
	event := gjson.Parse(withoutNUL(line))
	m := &message{layout: layouts[event.Get("type").Str]}
	if m.layout == nil {
		return nil, fmt.Errorf("there is no table for events of type %.40q", event.Get("type").Raw)
	}
	f.messages++
	f.fields = f.fields[:0]
	root := f.root(m.layout)
	event.ForEach(func(key, value gjson.Result) bool {
		// The table and the schema stand for these two.
		if key.Str != "type" && key.Str != "sourceName" {
			m.note(key.Str, value.Str)
			f.add(f.child(root, key.Str), value)
		}
		return true
	})
	m.fields = f.fields
	return m, m.checkKeys()
}

func (f *flattener) add(p *path, value gjson.Result) {
	if !value.IsObject() {
		f.addField(p, value, p.column)
		return
	}
	if !p.flattens {
		f.addField(p, value, "")
		return
	}
	empty := true
	value.ForEach(func(key, member gjson.Result) bool {
		empty = false
		f.add(f.child(p, key.Str), member)
		return true
	})
	if empty && !p.isTopLevel() {
		f.addField(p, value, "")
	}
}

func (f *flattener) addField(p *path, value gjson.Result, column string) {
	next := field{path: p, kind: value.Type, raw: value.Raw, text: value.Raw, column: column}
	if value.Type == gjson.String {
		next.text = value.Str
	}
	// Queries take user_id or else anonymous_id, so an id that identifies nobody must leave NULL.
	if p.isID() && value.Str == "" {
		next.column = ""
	}

	if next.column != "" && p.slot.message == f.messages {
		holder := &f.fields[p.slot.field]
		if p.layout.isPageOrScreen() && holder.repeats(&next) {
			return
		}
		if next.rank() < holder.rank() {
			holder.column = ""
		} else {
			next.column = ""
		}
	}
	if next.column != "" {
		p.slot.message, p.slot.field = f.messages, len(f.fields)
	}
	f.fields = append(f.fields, next)
}
