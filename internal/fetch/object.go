package fetch

import (
	"bytes"
	"slices"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"hotpath/internal/platform/objstore"
)

// A form is what an object's body needs in order to go between the quotes of a JSON string.
type form int

const (
	ready form = iota
	needsEscaping
	needsBase64
)

// An object is a stored object, prepared for replies. Only pins ever changes.
type object struct {
	body []byte
	form form
	// size is that of the object as stored.
	size int64
	objstore.Metadata
	// fields are the result's members from "etag" on, as JSON.
	fields []byte
	pins   int
}

// newObject escapes ordinary text now, while other reads are still under way, so that sending it at
// the deadline or from the cache is a mere copy. Text that is large, or that escaping would swell,
// stays as it is and is escaped piece by piece as it is sent.
func newObject(stored *objstore.Object) *object {
	o := &object{body: stored.Body, form: needsEscaping, size: int64(len(stored.Body)), Metadata: stored.Metadata}
	o.fields = appendMember(make([]byte, 0, 96), "etag", stored.ETag)
	o.fields = appendMember(o.fields, "content_type", stored.ContentType)
	if stored.ContentEncoding != "" {
		o.fields = appendMember(o.fields, "content_encoding", stored.ContentEncoding)
	}
	if !utf8.Valid(o.body) {
		o.form = needsBase64
	} else if len(o.body) <= maxPreparedSize {
		scratch := buffers.Get().(*[]byte)
		defer buffers.Put(scratch)
		switch escaped := appendEscaped(*scratch, o.body); {
		case len(escaped) == len(o.body):
			o.form = ready
		case len(escaped) <= len(o.body)+len(o.body)/4:
			o.body, o.form = bytes.Clone(escaped), ready
		}
	}
	return o
}

// stored returns the object's own bytes, which must not be changed.
func (o *object) stored() []byte {
	if int64(len(o.body)) == o.size { // Escaping only ever lengthens.
		return o.body
	}
	quote := []byte(`"`)
	body, _ := jsontext.AppendUnquote(make([]byte, 0, o.size), slices.Concat(quote, o.body, quote)) // It was quoted here.
	return body
}

// appendEscaped appends valid UTF-8 as the inside of a JSON string.
func appendEscaped(dst, text []byte) []byte {
	start := len(dst)
	dst, _ = jsontext.AppendQuote(dst, text)
	return append(dst[:start], dst[start+1:len(dst)-1]...)
}

func appendMember(dst []byte, name, value string) []byte {
	dst = append(append(append(dst, `,"`...), name...), `":`...)
	dst, _ = jsontext.AppendQuote(dst, value) // What is not UTF-8 in a store's header becomes U+FFFD.
	return dst
}
