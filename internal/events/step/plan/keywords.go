package plan

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"

	"github.com/santhosh-tekuri/jsonschema/v6"
	failure "github.com/santhosh-tekuri/jsonschema/v6/kind"

	"hotpath/internal/events/step"
	"hotpath/internal/platform/rawjson"
)

const (
	// maxDecoded is how many values the library is given at once. It bounds the memory of one event.
	maxDecoded = 20_000
	// maxLocated is how many of its errors are traced back to their values.
	maxLocated = 50
	// maxExactNumber is the length up to which a number is compared digit for digit.
	maxExactNumber = 40
)

// checkRest has the library check the value in hand.
func (w *walker) checkRest(schemas []*jsonschema.Schema, f step.Field) {
	room := maxDecoded
	value := decode(w.line[f.Start:f.End], &room)
	if room < 0 {
		w.violate(InvalidValue, fmt.Sprintf("has over %d values, which is too many to check", maxDecoded))
		return
	}
	for _, schema := range schemas {
		failed, hasFailed := errors.AsType[*jsonschema.ValidationError](schema.Validate(value))
		if !hasFailed {
			continue
		}
		causes := appendCauses(nil, failed)
		if len(causes) > maxLocated {
			w.violate(InvalidValue, fmt.Sprintf("has over %d violations", maxLocated))
			continue
		}
		for _, cause := range causes {
			w.report(cause, f)
		}
	}
}

// appendCauses looks through the errors that only gather others.
func appendCauses(causes []*jsonschema.ValidationError, err *jsonschema.ValidationError) []*jsonschema.ValidationError {
	switch err.ErrorKind.(type) {
	case *failure.Schema, *failure.Group, *failure.Reference, *failure.AllOf:
		for _, cause := range err.Causes {
			causes = appendCauses(causes, cause)
		}
		if len(err.Causes) > 0 {
			return causes
		}
	}
	return append(causes, err)
}

// report words an error anew, since the library's own messages quote values.
func (w *walker) report(err *jsonschema.ValidationError, from step.Field) {
	depth := len(w.trail)
	for _, token := range err.InstanceLocation {
		at := w.find(from, token)
		w.trail, from = append(w.trail, at), at.Field
	}
	switch cause := err.ErrorKind.(type) {
	case *failure.Type:
		w.wrongType(cause.Want, cause.Got)
	case *failure.FalseSchema:
		w.wrongType(nil, "")
	case *failure.Required:
		for _, key := range cause.Missing {
			w.violate(Required, "is required", place{key: []byte(key), index: -1})
		}
	case *failure.AdditionalProperties:
		refused := map[string]bool{}
		for _, key := range cause.Properties {
			refused[key] = true
		}
		for at := range w.within(from) {
			if refused[string(at.key)] {
				w.violate(NotAllowed, "is not allowed", at)
			}
		}
	default:
		keyword := append(cause.KeywordPath(), "schema")[0]
		w.violate(InvalidValue, "does not meet the plan's "+keyword)
	}
	w.trail = w.trail[:depth]
}

// find returns the member with a key, or the item with an index.
func (w *walker) find(container step.Field, token string) place {
	index, _ := strconv.Atoi(token) // It is not used for a key.
	for at := range w.within(container) {
		if at.index < 0 && string(at.key) == token || at.index >= 0 && at.index == index {
			return at
		}
	}
	return place{index: -1}
}

// decode takes one from room for each value, and gives up once that is below 0.
func decode(value []byte, room *int) any {
	if *room--; *room < 0 {
		return nil
	}
	switch value[0] {
	case '{':
		object := map[string]any{}
		for key, member := range rawjson.Members(value) {
			if object[string(rawjson.Text(key))] = decode(member, room); *room < 0 {
				break
			}
		}
		return object
	case '[':
		array := []any{}
		for _, item := range rawjson.Items(value) {
			if array = append(array, decode(item, room)); *room < 0 {
				break
			}
		}
		return array
	case '"':
		return string(rawjson.Text(value))
	case 't', 'f':
		return value[0] == 't'
	case 'n':
		return nil
	}
	// The library would write out every digit of 1e999999.
	if len(value) > maxExactNumber || bytes.ContainsAny(value, "eE") {
		return toFloat(value)
	}
	return json.Number(value)
}
