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
	return r.restoreRejected(wrapper)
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

// unwrapBatch gives each event what it would inherit from the envelope at intake.
func (r *reader) unwrapBatch(text []byte) (err error) {
	envelope := gjson.ParseBytes(text)
	inherited := gjson.Parse(envelope.Get("{context,integrations,sentAt,receivedAt,sourceName}|@ugly").Raw)
	counted := 0
	envelope.Get("batch").ForEach(func(_, member gjson.Result) bool {
		r.record.at.Line += countBreaks(text[counted:member.Index])
		counted = member.Index
		line := []byte(member.Raw)
		if member.IsObject() {
			line = inherit(compact(line), inherited)
		}
		err = r.scanAndEmit(line, false)
		return err == nil
	})
	return err
}

// inherit adds the members of defaults that the event lacks, and merges the objects that both have.
func inherit(line event.Line, defaults gjson.Result) event.Line {
	defaults.ForEach(func(key, value gjson.Result) bool {
		own := gjson.GetBytes(line, key.Str)
		switch {
		case own.Type == gjson.Null && value.Type != gjson.Null:
			line = with(line, key.Str, value.Raw)
		case own.IsObject() && value.IsObject():
			line = with(line, key.Str, string(mergeObjects(own, value)))
		}
		return true
	})
	return line
}

func mergeObjects(own, defaults gjson.Result) []byte {
	merged, has := []byte(own.Raw), own.Map()
	defaults.ForEach(func(key, value gjson.Result) bool {
		if _, overruled := has[key.Str]; !overruled {
			merged = appendMember(merged, key.Raw, value.Raw)
		}
		return true
	})
	return merged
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
