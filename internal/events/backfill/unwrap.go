package backfill

import (
	"bytes"
	"fmt"

	"github.com/tidwall/gjson"

	"hotpath/internal/events/event"
)

// unwrap emits the events of the object that was just scanned: itself, those of a batch, or the one
// in a set-aside or rejected record.
func (r *reader) unwrap(text []byte) error {
	if r.past.IsBatch() {
		return r.unwrapBatch(text)
	}
	if r.past.HasUser() {
		return r.emit(text, false)
	}
	wrapper := gjson.ParseBytes(text)
	version := wrapper.Get("version")
	isHotpaths := version.Type == gjson.Number && wrapper.Get("reason").Exists()
	switch {
	case !isHotpaths:
		return r.emit(text, false)
	case version.Int() != 1:
		r.skip(fmt.Sprintf("the record has version %.20s, and this Hotpath reads version 1", version.Raw))
		return nil
	case wrapper.Get("event").IsObject():
		return r.scanAndEmit([]byte(wrapper.Get("event").Raw), false)
	}
	return r.restoreRejected(text)
}

// skip reports what stands in the place of one event.
func (r *reader) skip(reason string) {
	r.report(r.record.at, reason)
	r.record.ordinal++
}

func (r *reader) scanAndEmit(text []byte, wasRejected bool) error {
	if _, valid := r.past.Scan(text); !valid {
		r.skip("the event is not valid JSON")
		return nil
	}
	return r.emit(text, wasRejected)
}

// emit passes on the event that was just scanned, if it is valid.
func (r *reader) emit(text []byte, wasRejected bool) error {
	facts, reason := r.past.Check()
	if reason != "" {
		r.skip(reason)
		return nil
	}
	rec := &r.record
	rec.text, rec.past, rec.Facts, rec.wasRejected = text, &r.past, facts, wasRejected
	err := r.visit(rec)
	rec.ordinal++
	return err
}

// unwrapBatch emits each event of a batch, with what it inherits from the envelope.
func (r *reader) unwrapBatch(text []byte) (err error) {
	envelope := r.past.Envelope()
	counted := 0
	gjson.ParseBytes(text).Get("batch").ForEach(func(_, member gjson.Result) bool {
		r.record.at.Line += countBreaks(text[counted:member.Index])
		counted = member.Index
		merged, reason := envelope.Merge(compact([]byte(member.Raw)))
		if reason != "" {
			r.skip(reason)
			return true
		}
		err = r.scanAndEmit(merged, false)
		return err == nil
	})
	return err
}

func compact(text []byte) event.Line { return event.Line(gjson.GetBytes(text, "@ugly").Raw) }

// with sets a member of a compact object to a JSON value.
func with(line event.Line, key, value string) event.Line {
	return appendMember(line.AppendWithout(nil, key), `"`+key+`"`, value)
}

func appendMember(object []byte, quotedKey, value string) []byte {
	object = bytes.TrimSuffix(object, []byte("}"))
	if len(object) > len("{") {
		object = append(object, ',')
	}
	return fmt.Appendf(object, "%s:%s}", quotedKey, value)
}
