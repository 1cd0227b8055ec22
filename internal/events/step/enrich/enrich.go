// Package enrich has the steps that add to an event's context: user_agent, bots, campaign and geoip.
// docs/steps.md has the rules.
package enrich

import (
	"github.com/go-json-experiment/json/jsontext"

	"hotpath/internal/events/step"
	"hotpath/internal/platform/rawjson"
)

// lacks reports whether the context has nothing under a key. RudderStack's SDK sends objects of empty text.
func lacks(e *step.Event, key string) bool { return isBlank(e.Get("context", key)) }

func isBlank(value []byte) bool {
	if len(value) == 0 || value[0] != '{' {
		return len(value) == 0 || string(value) == "null"
	}
	for _, inner := range rawjson.Members(value) {
		if string(inner) != `""` && string(inner) != "null" {
			return false
		}
	}
	return true
}

// fill puts a value in the context, unless it is nil.
func fill(e *step.Event, key string, value []byte) {
	if value != nil && !e.Set(value, "context", key) {
		e.Fail("the context is not an object")
	}
}

// objectOf returns the JSON of keys and texts in turn, less the texts that are empty. With none left it is nil.
func objectOf(pairs ...string) (object []byte) {
	for i := 0; i < len(pairs); i += 2 {
		if pairs[i+1] == "" {
			continue
		}
		if object == nil {
			object = make([]byte, 0, 64)
		}
		// AppendQuote puts U+FFFD for what it complains of.
		object, _ = jsontext.AppendQuote(append(object, ','), pairs[i])
		object, _ = jsontext.AppendQuote(append(object, ':'), pairs[i+1])
	}
	if object == nil {
		return nil
	}
	object[0] = '{'
	return append(object, '}')
}
