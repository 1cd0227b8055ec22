package warehouse

import "hotpath/internal/platform/rawjson"

// A tree is a JSON value in the _extra of a profile. An object is taken apart only once something in it changes.
type tree struct {
	// raw is the value, unless it has members.
	raw     string
	members map[string]*tree
}

// sizeOfKey is what a member takes besides its value. It counts escapes, as the size of an object that is
// removed does, or removing one would free more than it took.
func sizeOfKey(key string) int { return len(appendQuoted(make([]byte, 0, 128), key)) + len(":,") }

// open takes the value apart, and reports whether it is an object.
func (t *tree) open() bool {
	if t.members == nil && t.raw[0] == '{' {
		t.members = map[string]*tree{}
		for key, value := range rawjson.Members(t.raw) {
			t.members[rawjson.Text(key)] = &tree{raw: value}
		}
	}
	return t.members != nil
}

// find returns the value at a path, or nil.
func (t *tree) find(p *path) *tree {
	if p.parent == nil {
		return t
	}
	if parent := t.find(p.parent); parent != nil && parent.open() {
		return parent.members[p.key]
	}
	return nil
}

// growth is no less than what a value of that size adds at a path that has none.
func (t *tree) growth(p *path, size int) int {
	for ; p.parent != nil; p = p.parent {
		size += sizeOfKey(p.key)
		if parent := t.find(p.parent); parent != nil && parent.open() {
			break
		}
		size += len("{}")
	}
	return size
}

// set puts a value at a path, and objects in the place of whatever else is on the way there.
func (t *tree) set(p *path, value *tree) {
	parent := t.find(p.parent)
	if parent == nil || !parent.open() {
		parent = &tree{members: map[string]*tree{}}
		t.set(p.parent, parent)
	}
	parent.members[p.key] = value
}

// remove deletes what is at a path, and the objects that this leaves empty. It returns their size.
func (t *tree) remove(p *path) (size int) {
	value := t.find(p)
	if value == nil {
		return 0
	}
	siblings := t.find(p.parent).members
	delete(siblings, p.key)
	size = sizeOfKey(p.key) + sizeInJSONColumn(string(value.appendJSON(nil)))
	if len(siblings) == 0 && !p.isTopLevel() {
		size += t.remove(p.parent)
	}
	return size
}

func (t *tree) isEmpty() bool { return len(t.members) == 0 && (t.members != nil || t.raw == "{}") }

func (t *tree) appendJSON(b []byte) []byte {
	if t.members == nil {
		return append(b, t.raw...)
	}
	b = append(b, '{')
	start := len(b)
	for key, member := range t.members {
		if len(b) > start {
			b = append(b, ',')
		}
		b = member.appendJSON(append(appendQuoted(b, key), ':'))
	}
	return append(b, '}')
}
