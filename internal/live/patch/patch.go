// Package patch finds the JSON Patch (RFC 6902) between two documents.
//
// It works on their text and descends only where that differs. So numbers keep their digits, and
// the cost follows the size of the change more than the shape of the document.
package patch

import (
	"bytes"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
)

// Beyond either limit a changed value is replaced whole.
const (
	// Each level reads its text once more.
	maxDepth = 32
	// Each child takes some 200 bytes to compare, however short its text.
	maxChildren = 250_000
)

// Diff returns the add, remove and replace operations that turn one valid, compact document into
// another. It returns nil if they differ in nothing but the order of keys.
func Diff(from, to []byte) []byte {
	d := differ{out: []byte("[")}
	d.value("", from, to, 0)
	if len(d.out) == len("[") {
		return nil
	}
	d.out[len(d.out)-1] = ']'
	return d.out
}

type differ struct {
	out     []byte // every operation in it ends with a comma
	decoder jsontext.Decoder
}

func (d *differ) emit(op string, path jsontext.Pointer, value []byte) {
	d.out = append(append(append(d.out, `{"op":"`...), op...), `","path":`...)
	d.out, _ = jsontext.AppendQuote(d.out, path) // split lets only valid keys through.
	if value != nil {
		d.out = append(append(d.out, `,"value":`...), value...)
	}
	d.out = append(d.out, "},"...)
}

func (d *differ) value(path jsontext.Pointer, from, to []byte, depth int) {
	if bytes.Equal(from, to) {
		return
	}
	start := len(d.out)
	if kind := from[0]; kind == to[0] && (kind == '{' || kind == '[') && depth < maxDepth {
		old, oldOK := d.split(from)
		now, nowOK := d.split(to)
		if oldOK && nowOK {
			if kind == '{' {
				d.object(path, old, now, depth+1)
			} else {
				d.array(path, old, now, depth+1)
			}
			if len(d.out)-start <= len(`{"op":"replace","path":"","value":},`)+len(path)+len(to) {
				return
			}
		}
	}
	d.out = d.out[:start]
	d.emit("replace", path, to)
}

// A child is a member of an object or an element of an array.
type child struct {
	key  string
	text []byte
}

// split returns the children of an object or array. It fails if there are too many, or if a key is
// repeated or is not valid Unicode, since no path could then name it.
func (d *differ) split(text []byte) (children []child, ok bool) {
	d.decoder.Reset(bytes.NewBuffer(text), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	next := func() ([]byte, error) {
		value, err := d.decoder.ReadValue()
		end := int(d.decoder.InputOffset())
		return text[end-len(value) : end], err
	}
	if _, err := d.decoder.ReadToken(); err != nil {
		return nil, false
	}
	seen := map[string]bool{}
	for kind := d.decoder.PeekKind(); kind != '}' && kind != ']'; kind = d.decoder.PeekKind() {
		var c child
		var err error
		if text[0] == '{' {
			quoted, _ := next() // If it fails, so does unquoting.
			key, err := jsontext.AppendUnquote(nil, quoted)
			c.key = string(key)
			if err != nil || seen[c.key] {
				return nil, false
			}
			seen[c.key] = true
		}
		c.text, err = next()
		if err != nil || len(children) == maxChildren {
			return nil, false
		}
		children = append(children, c)
	}
	return children, true
}

func (d *differ) object(path jsontext.Pointer, from, to []child, depth int) {
	left := make(map[string][]byte, len(from))
	for _, c := range from {
		left[c.key] = c.text
	}
	for _, c := range to {
		if old, ok := left[c.key]; !ok {
			d.emit("add", path.AppendToken(c.key), c.text)
		} else if !bytes.Equal(old, c.text) {
			d.value(path.AppendToken(c.key), old, c.text, depth)
		}
		delete(left, c.key)
	}
	for _, c := range from {
		if _, ok := left[c.key]; ok {
			d.emit("remove", path.AppendToken(c.key), nil)
		}
	}
}

// array pairs elements by position within the gaps between anchors, so that an element that is
// inserted or dropped does not change all those after it.
func (d *differ) array(path jsontext.Pointer, from, to []child, depth int) {
	from, to, skipped := trimEqualEnds(from, to)
	// At every step the patched part is to[:j] followed by from[i:], so j gives the index to name.
	i, j := 0, 0
	at := func() jsontext.Pointer { return path.AppendToken(strconv.Itoa(skipped + j)) }
	for _, a := range append(anchors(from, to), anchor{len(from), len(to)}) {
		for ; i < a.from && j < a.to; i, j = i+1, j+1 {
			if !bytes.Equal(from[i].text, to[j].text) {
				d.value(at(), from[i].text, to[j].text, depth)
			}
		}
		for ; i < a.from; i++ {
			d.emit("remove", at(), nil)
		}
		for ; j < a.to; j++ {
			d.emit("add", at(), to[j].text)
		}
		i, j = i+1, j+1
	}
}

// trimEqualEnds leaves out the elements at either end that have not changed, which need no anchors.
func trimEqualEnds(from, to []child) (_, _ []child, skipped int) {
	for len(from) > 0 && len(to) > 0 && bytes.Equal(from[0].text, to[0].text) {
		from, to = from[1:], to[1:]
		skipped++
	}
	for len(from) > 0 && len(to) > 0 && bytes.Equal(from[len(from)-1].text, to[len(to)-1].text) {
		from, to = from[:len(from)-1], to[:len(to)-1]
	}
	return from, to, skipped
}
