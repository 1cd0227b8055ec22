package warehouse

import "github.com/tidwall/gjson"

// An extra is the content of an _extra column. It is nested as the event was, and so no key can be
// mistaken for a path. Each member is another extra, or JSON as a []byte.
type extra map[string]any

func parseExtra(object gjson.Result) extra {
	e := extra{}
	for key, value := range object.ForEach {
		if value.IsObject() {
			e[key.Str] = parseExtra(value)
		} else {
			e[key.Str] = []byte(value.Raw)
		}
	}
	return e
}

// set puts a field at its path.
func (e extra) set(f *field) { e.objectAt(f.path.parent)[f.path.key] = forJSONColumn(f.raw) }

func (e extra) objectAt(p *path) extra {
	if p.parent == nil {
		return e
	}
	parent := e.objectAt(p.parent)
	object, isObject := parent[p.key].(extra)
	if !isObject {
		object = extra{}
		parent[p.key] = object
	}
	return object
}

// remove deletes what is at a path, and the objects that this leaves empty.
func (e extra) remove(p *path) {
	parent := e.find(p.parent)
	if parent[p.key] == nil {
		return
	}
	delete(parent, p.key)
	if len(parent) == 0 && !p.isTopLevel() {
		e.remove(p.parent)
	}
}

// find returns the object at a path, or nil.
func (e extra) find(p *path) extra {
	if p.parent == nil {
		return e
	}
	object, _ := e.find(p.parent)[p.key].(extra)
	return object
}

func (e extra) appendJSON(b []byte) []byte {
	b = append(b, '{')
	start := len(b)
	for key, member := range e {
		if len(b) > start {
			b = append(b, ',')
		}
		b = appendQuoted(b, key)
		b = append(b, ':')
		switch member := member.(type) {
		case extra:
			b = member.appendJSON(b)
		case []byte:
			b = append(b, member...)
		}
	}
	return append(b, '}')
}

func (e extra) String() string { return string(e.appendJSON(nil)) }
