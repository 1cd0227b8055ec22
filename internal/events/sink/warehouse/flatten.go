package warehouse

import (
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"hotpath/internal/platform/rawjson"
)

// maxPaths bounds the memory that events with ever new keys can take.
const maxPaths = 20_000

// A flattener takes events apart.
type flattener struct {
	dialect *Dialect
	roots   map[*layout]*path
	paths   int
	slots   map[string]*slot // by column
	// messages counts those that have been taken apart.
	messages int
	fields   []field
	// hasEscapes is about the whole line. Most have none, which spares a search of each string.
	hasEscapes bool
}

func (f *flattener) root(l *layout) *path {
	if f.roots == nil || f.paths > maxPaths {
		f.roots, f.slots, f.paths = map[*layout]*path{}, map[string]*slot{}, 0
	}
	if f.roots[l] == nil {
		f.roots[l] = &path{layout: l, children: map[string]*path{}}
	}
	return f.roots[l]
}

func (f *flattener) child(parent *path, key string) *path {
	if known := parent.children[key]; known != nil {
		return known
	}
	f.paths++
	child := parent.addChild(key, f.dialect)
	if child.column != "" && f.slots[child.column] == nil {
		f.slots[child.column] = new(slot)
	}
	child.slot = f.slots[child.column]
	return child
}

// flatten takes a stored line apart. The message lasts until the next call. An error says why no table
// can ever hold the event.
func (f *flattener) flatten(line string) (*message, error) {
	line = withoutNUL(line)
	eventType := gjson.Get(line, "type").Str
	m := &message{layout: layouts[eventType]}
	if m.layout == nil {
		return nil, fmt.Errorf("there is no table for events of type %.40q", eventType)
	}
	f.messages++
	f.fields = f.fields[:0]
	f.hasEscapes = strings.Contains(line, `\`)
	root := f.root(m.layout)
	for quotedKey, value := range rawjson.Members(line) {
		key := f.textOf(quotedKey)
		if key == "type" || key == "sourceName" { // The table and the schema stand for these two.
			continue
		}
		if value[0] == '"' {
			m.note(key, f.textOf(value), f.dialect)
		}
		f.add(f.child(root, key), value)
	}
	m.fields = f.fields
	return m, m.checkKeys(f.dialect.MaxIDSize)
}

func (f *flattener) textOf(quoted string) string {
	return rawjson.Unquote(quoted, f.hasEscapes && strings.Contains(quoted, `\`))
}

func (f *flattener) add(p *path, value string) {
	if value[0] != '{' {
		f.addField(p, value, p.column)
		return
	}
	if !p.flattens {
		f.addField(p, value, "")
		return
	}
	empty := true
	for key, member := range rawjson.Members(value) {
		empty = false
		f.add(f.child(p, f.textOf(key)), member)
	}
	if empty && !p.isTopLevel() {
		f.addField(p, value, "")
	}
}

func (f *flattener) addField(p *path, value, column string) {
	next := field{path: p, raw: value, text: value, column: column}
	if value[0] == '"' {
		next.text = f.textOf(value)
	}
	// Queries take user_id or else anonymous_id, so an id that identifies nobody must leave NULL.
	if p.isID() && (value[0] != '"' || next.text == "") {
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
