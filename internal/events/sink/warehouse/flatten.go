package warehouse

import (
	"errors"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"hotpath/internal/platform/rawjson"
)

// A key takes some hundred bytes of memory, however short it is, so keys are limited.
const (
	// maxKeys is how many are taken apart in an event's context, in its properties or traits, and at its top
	// level. Further members stay as they are, and go in _extra.
	maxKeys = 2500
	// maxPaths is how many are remembered from event to event.
	maxPaths = 10_000
)

// A flattener takes events apart.
type flattener struct {
	dialect *Dialect
	roots   map[*layout]*path
	paths   int
	slots   map[string]*slot // by column
	// messages counts those that have been taken apart.
	messages int
	fields   []field
	// keys counts those of the message in hand, by section.
	keys [inBody + 1]int
	// hasEscapes is about the whole line. Most have none, which spares a search of each string.
	hasEscapes bool
}

func (f *flattener) root(l *layout) *path {
	if f.roots == nil || f.paths > maxPaths {
		f.roots, f.slots, f.paths = map[*layout]*path{}, map[string]*slot{}, 0
	}
	if f.roots[l] == nil {
		f.roots[l] = &path{layout: l}
	}
	return f.roots[l]
}

// child first tries the key that followed the last one before, since events mostly have their keys in one order.
func (f *flattener) child(parent *path, key string) *path {
	previous := parent.lastChild
	if previous != nil && previous.next != nil && previous.next.key == key {
		parent.lastChild = previous.next
		return previous.next
	}
	parent.lastChild = f.findChild(parent, key)
	if previous != nil {
		previous.next = parent.lastChild
	}
	return parent.lastChild
}

func (f *flattener) findChild(parent *path, key string) *path {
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
	clear(f.keys[:])
	f.hasEscapes = strings.Contains(line, `\`)
	root := f.root(m.layout)
	var rest []byte
	var context string
	for quotedKey, value := range rawjson.Members(line) {
		key := f.textOf(quotedKey)
		switch {
		case key == "type", key == "sourceName": // The table and the schema stand for these two.
			continue
		case key == "context":
			context = value
		case !f.countKey(inEnvelope) && key != m.layout.body && columnOf(m.layout.standard, key) == "":
			rest = appendMember(rest, quotedKey, value)
			continue
		case value[0] == '"':
			m.note(key, f.textOf(value), f.dialect)
		}
		f.add(f.child(root, key), value)
	}
	f.addRest(root, rest)
	if m.layout.table == identifiesTable && strings.Contains(context, `"traits"`) {
		f.keys[inContext] = 0
		f.addCopies(f.child(root, "traits"), gjson.Get(context, "traits").Raw)
	}
	m.fields = f.fields
	if m.id == "" {
		return nil, errors.New("the event has no messageId")
	}
	return m, nil
}

func (f *flattener) textOf(quoted string) string {
	return rawjson.Unquote(quoted, f.hasEscapes && strings.Contains(quoted, `\`))
}

// countKey reports whether a section may have one more key taken apart.
func (f *flattener) countKey(s section) bool {
	f.keys[s]++
	return f.keys[s] <= maxKeys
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
	var rest []byte
	for key, member := range rawjson.Members(value) {
		empty = false
		if f.countKey(p.section) {
			f.add(f.child(p, f.textOf(key)), member)
		} else {
			rest = appendMember(rest, key, member)
		}
	}
	f.addRest(p, rest)
	if empty && !p.isTopLevel() {
		f.addField(p, value, "")
	}
}

func appendMember(members []byte, quotedKey, value string) []byte {
	members = append(members, ',')
	members = append(members, quotedKey...)
	members = append(members, ':')
	return append(members, value...)
}

func (f *flattener) addRest(p *path, members []byte) {
	if len(members) > 0 {
		f.fields = append(f.fields, field{path: p, raw: "{" + string(members[1:]) + "}", isRest: true})
	}
}

// addCopies adds the members of an object in context.traits, where the traits have left their columns free.
// RudderStack's SDKs send an identify's traits only there.
func (f *flattener) addCopies(p *path, object string) {
	if !p.flattens || !strings.HasPrefix(object, "{") {
		return
	}
	for key, value := range rawjson.Members(object) {
		if !f.countKey(inContext) {
			return
		}
		child := f.child(p, f.textOf(key))
		if value[0] == '{' {
			f.addCopies(child, value)
		} else if child.column != "" && child.slot.message != f.messages {
			f.addField(child, value, child.column)
			f.fields[len(f.fields)-1].isCopy = true
		}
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
