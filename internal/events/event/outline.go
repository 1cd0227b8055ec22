package event

import (
	"bytes"

	"github.com/go-json-experiment/json/jsontext"
)

// A span is a stretch of a buffer.
type span struct{ start, end int32 }

// A field is a top-level key that has a rule.
type field uint8

const (
	fieldOther field = iota
	fieldType
	fieldEvent
	fieldMessageID
	fieldUserID
	fieldAnonymousID
	fieldGroupID
	fieldPreviousID
	fieldReceivedAt
	fieldSourceName
	fieldTimestamp
	fieldOriginalTimestamp
	fieldSentAt
	fieldContext
	fieldIntegrations
	fieldWriteKey
	fieldAppID
	fieldBatch
	fieldBlocked
	fieldCount
)

func fieldOf(name []byte) field {
	switch string(name) {
	case "type":
		return fieldType
	case "event":
		return fieldEvent
	case "messageId":
		return fieldMessageID
	case "userId":
		return fieldUserID
	case "anonymousId":
		return fieldAnonymousID
	case "groupId":
		return fieldGroupID
	case "previousId":
		return fieldPreviousID
	case "receivedAt":
		return fieldReceivedAt
	case "sourceName":
		return fieldSourceName
	case "timestamp":
		return fieldTimestamp
	case "originalTimestamp":
		return fieldOriginalTimestamp
	case "sentAt":
		return fieldSentAt
	case "context":
		return fieldContext
	case "integrations":
		return fieldIntegrations
	case "writeKey":
		return fieldWriteKey
	case "appId":
		return fieldAppID
	case "batch":
		return fieldBatch
	case "_blocked":
		return fieldBlocked
	}
	return fieldOther
}

// An outline is where an event, or an envelope, and its fields lie in b.
type outline struct {
	b     []byte
	whole span
	flaws flaws
	// members are zero for fields that are absent.
	members [fieldCount]struct{ key, value, end int32 }
}

// outline scans the value at i into o. If batch is not nil, it scans the items of a batch array.
func (s *scanner) outline(i int, o *outline, batch func(int) int) int {
	if batch == nil && s.at(i) == '{' {
		if end := s.plainOutline(i, o); end > 0 {
			return end
		}
	}
	return s.anyOutline(i, o, batch)
}

func (s *scanner) anyOutline(i int, o *outline, batch func(int) int) int {
	outer, end := s.flaws, 0
	s.flaws, o.b = 0, s.b
	if s.at(i) != '{' {
		end = s.value(i, 0)
	} else {
		end = s.object(i, 1, func(key span, start int) (end int) {
			name := s.b[key.start+1 : key.end-1]
			if s.flaws&needsRepair != 0 { // which an escape in this key would have set
				name = value(s.b[key.start:key.end]).text()
			}
			f := fieldOf(name)
			if f == fieldBatch && batch != nil && s.at(start) == '[' {
				end = s.batch(start, batch)
			} else {
				end = s.value(start, 1)
			}
			if m := &o.members[f]; end > 0 {
				m.key, m.value, m.end = key.start, int32(start), int32(end)
			}
			return end
		})
	}
	o.whole, o.flaws, s.flaws = span{int32(i), int32(end)}, s.flaws, outer
	return end
}

func (o *outline) raw() value { return o.b[o.whole.start:o.whole.end] }

func (o *outline) get(f field) value { return o.b[o.members[f].value:o.members[f].end] }

// A value is one JSON value that has been scanned, or empty for one that is absent.
type value []byte

// kind is '"', '{', '[', '0' for a number, 't' for a boolean, or 0 for null and absent values.
func (v value) kind() byte {
	if len(v) == 0 {
		return 0
	}
	switch v[0] {
	case '"', '{', '[':
		return v[0]
	case 't', 'f':
		return 't'
	case 'n':
		return 0
	}
	return '0'
}

// text is what a string says, or a number's digits. It is empty for other values.
func (v value) text() []byte {
	switch v.kind() {
	case '0':
		return v
	case '"':
		if bytes.IndexByte(v, '\\') < 0 {
			return v[1 : len(v)-1]
		}
		text, _ := jsontext.AppendUnquote(nil, v) // It puts U+FFFD for what it complains of.
		return text
	}
	return nil
}

// eachMember visits the members of an object that has no flaws.
func (s *scanner) eachMember(object value, visit func(key, member []byte)) {
	s.b, s.keys = object, s.keys[:0]
	s.object(0, 1, func(key span, start int) int {
		end := s.value(start, 1)
		visit(object[key.start:key.end], object[key.start:end])
		return end
	})
}

// appendQuoted appends text as a JSON string, with U+FFFD for whatever is not UTF-8.
func appendQuoted[T ~string | ~[]byte](b []byte, text T) []byte {
	b, _ = jsontext.AppendQuote(b, text)
	return b
}
