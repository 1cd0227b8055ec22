package warehouse

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// A section is a part of an event.
type section uint8

const (
	inEnvelope section = iota
	inContext
	// inBody is the properties or the traits.
	inBody
)

const contextPrefix = "context_"

// maxFlattenedPath keeps an object whole if the keys that lead to it are longer, so that they are not
// handled again for each of its members.
const maxFlattenedPath = 256

// A path is a place in the events of one type. Paths form a tree that grows as events are read, so
// that each column's name is worked out once.
type path struct {
	layout   *layout
	parent   *path
	key      string
	children map[string]*path
	// lastChild is the last that was asked for, and next the sibling that was asked for after this path.
	lastChild, next *path
	// depth counts the keys that lead here, and size their bytes.
	depth, size int

	section section
	// column is where a value here belongs, or "" if that is _extra.
	column string
	// slot is nil if column is "".
	slot *slot
	// renamed says that a key on the way here is not its own snake case.
	renamed bool
	// flattens says that an object here is taken apart, into columns that start with prefix.
	flattens bool
	prefix   string
	// ownPointer is kept once a member has asked for its own.
	ownPointer jsontext.Pointer
}

// A slot is shared by the paths that are named for one column. It spares each value a search by name.
type slot struct {
	// message numbers the last message that had a value for the column, and field is that value's index.
	message, field int
	// columns has the column in the first few tables of a plan, which are most often the busy ones.
	columns [16]*Column
}

func (p *path) addChild(key string, d *Dialect) *path {
	child := &path{layout: p.layout, parent: p, key: key, section: p.section, depth: p.depth + 1, size: p.size + len(key)}
	if p.parent == nil {
		child.nameTopLevel()
	} else {
		child.nameNested(d)
	}
	if p.children == nil {
		p.children = map[string]*path{}
	}
	p.children[key] = child
	return child
}

func (p *path) nameTopLevel() {
	switch {
	case p.key == "context":
		p.section, p.flattens, p.prefix = inContext, true, contextPrefix
	case p.key == p.layout.body:
		p.section, p.flattens = inBody, true
	case p.key == "category" && p.layout.isPageOrScreen():
		p.column = p.key
	default:
		p.column = columnOf(p.layout.standard, p.key)
	}
}

func (p *path) nameNested(d *Dialect) {
	own := d.Identifier(p.key)
	if own == "" {
		return
	}
	name := d.truncated(p.parent.prefix + own)
	// A page's name is not reserved, because SDKs send it as a property too.
	if name == "name" || !isStandard(p.layout.standard, name) && !slices.Contains(d.Reserved, name) {
		p.column = name
	}
	p.renamed = p.parent.renamed || own != p.key
	p.prefix = name + "_"
	p.flattens = len(p.prefix) < d.MaxNameSize && p.size <= maxFlattenedPath
}

func (p *path) isTopLevel() bool { return p.depth == 1 }

// isID reports whether the path is that of userId or another of the event's ids.
func (p *path) isID() bool { return p.section == inEnvelope && strings.HasSuffix(p.column, "_id") }

func (p *path) pointer() jsontext.Pointer {
	if p.parent == nil {
		return ""
	}
	if p.parent.ownPointer == "" {
		p.parent.ownPointer = p.parent.pointer()
	}
	return p.parent.ownPointer.AppendToken(p.key)
}
