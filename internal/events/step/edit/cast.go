package edit

import (
	"bytes"
	"maps"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"hotpath/internal/events/step"
	"hotpath/internal/platform/config"
	"hotpath/internal/platform/jsonpath"
	"hotpath/internal/platform/rawjson"
)

// Cast is the action `cast`: paths, and the type for each.
type Cast struct{ config.JSON }

// A conversion takes text, a number or a boolean. It returns nil if that has no exact equal in its type.
type conversion func(json []byte) []byte

var conversions = map[string]conversion{"string": toString, "number": toNumber, "boolean": toBoolean}

// A caster has a type for each of its paths.
type caster struct {
	paths *jsonpath.State
	types []string
	clues clues
}

// Build implements step.Action.
func (c *Cast) Build(at config.Place, _ *step.Scope) step.Step {
	var paths []jsonpath.Path
	var types []string
	for p := range pairs(at, c.JSON, "{$.properties.revenue: number}") {
		name := p.value
		if name[0] == '"' {
			name = rawjson.Text(name)
		}
		config.OneOf(p.at, name, slices.Sorted(maps.Keys(conversions))...)
		paths, types = append(paths, p.path), append(types, name)
	}
	return &caster{compile(at, paths...), types, cluesOf(paths...)}
}

// Apply goes by the first path that selects a value. It never turns an object or an array into text,
// where privacy rules would not find what is in it.
func (c *caster) Apply(e *step.Event) step.Verdict {
	if c.clues.ruleOut(e) {
		return step.Pass
	}
	changes := e.Splicer()
	e.Find(c.paths, func(f step.Field, selected []int) bool {
		value, wanted := e.Value(f), c.types[selected[0]]
		if value[0] == 'n' {
			return false
		}
		var converted []byte
		if value[0] != '{' && value[0] != '[' {
			converted = conversions[wanted](value)
		}
		if converted == nil {
			e.Fail("a value is not exactly a " + wanted)
		} else if !bytes.Equal(converted, value) {
			changes.Add(step.Change{From: f.Start, To: f.End, Text: converted})
		}
		return true
	})
	changes.Done()
	return step.Pass
}

func toString(json []byte) []byte {
	if json[0] == '"' {
		return json
	}
	return slices.Concat([]byte(`"`), json, []byte(`"`))
}

// toNumber takes only text that JSON would read as a number, so "007" and "1,5" stay.
func toNumber(json []byte) []byte {
	if json[0] == 't' || json[0] == 'f' {
		return nil
	}
	if json[0] != '"' {
		return json
	}
	text := rawjson.Text(json)
	if _, err := strconv.ParseFloat(string(text), 64); err != nil || !jsontext.Value(text).IsValid() {
		return nil
	}
	return text
}

func toBoolean(json []byte) []byte {
	if json[0] == '"' {
		json = rawjson.Text(json)
	}
	switch string(json) {
	case "true", "True", "TRUE", "1":
		return []byte("true")
	case "false", "False", "FALSE", "0":
		return []byte("false")
	}
	return nil
}
