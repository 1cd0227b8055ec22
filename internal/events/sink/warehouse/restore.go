package warehouse

import (
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"hotpath/internal/events/event"
	"hotpath/internal/events/table"
)

// EventType is the type of the events that a table has.
func (t *Table) EventType() string {
	for eventType, l := range layouts {
		if l.table == t.Name {
			return eventType
		}
	}
	return "track"
}

// A restored is an event, or an object in one, while it is put together again.
type restored map[string]any

// EventOf turns a row, as a JSON object of its columns, back into an event that has all its values.
// Within its context, properties and traits, a value from a column has that column's name.
func (t *Table) EventOf(source, row string) (event.Line, error) {
	l := layouts[t.EventType()]
	e := restoredFrom(gjson.Get(row, ExtraColumn))
	e["type"], e["sourceName"] = t.EventType(), source
	for name, value := range gjson.Parse(row).ForEach {
		standard := slices.IndexFunc(l.standard, func(c standardColumn) bool { return c.name == name.Str })
		inContext, isContext := strings.CutPrefix(name.Str, "context_")
		switch {
		case value.Type == gjson.Null:
		case standard >= 0:
			e.addStandard(l.standard[standard], value)
		case isContext:
			e.addTo("context", inContext, value)
		default:
			e.addTo(l.body, name.Str, value)
		}
	}
	return json.Marshal(e, json.Deterministic(true))
}

func restoredFrom(extra gjson.Result) restored {
	e := restored{}
	if !extra.IsObject() {
		return e
	}
	for key, value := range extra.ForEach {
		e[key.Str] = jsontext.Value(value.Raw)
		if value.IsObject() {
			e[key.Str] = restoredFrom(value)
		}
	}
	return e
}

// addStandard leaves alone what _extra has, which is the value as it was sent.
func (e restored) addStandard(column standardColumn, value gjson.Result) {
	if column.key == "" || e[column.key] != nil {
		return
	}
	e[column.key] = jsontext.Value(value.Raw)
	if column.kind != Time {
		return
	}
	at, err := time.Parse("2006-01-02T15:04:05", strings.TrimSuffix(strings.TrimSuffix(value.Str, "+00:00"), "Z"))
	if err == nil && at.Equal(at.Truncate(time.Millisecond)) {
		e[column.key] = at.Format(table.TimeLayout)
	}
}

// addTo lengthens a name that a value from _extra has already, so that both are kept.
func (e restored) addTo(section, name string, value gjson.Result) {
	for {
		object, isObject := e[section].(restored)
		switch {
		case e[section] == nil:
			e[section] = restored{}
		case !isObject:
			section += "_"
		case object[name] != nil:
			name += "_"
		default:
			object[name] = jsontext.Value(value.Raw)
			return
		}
	}
}
