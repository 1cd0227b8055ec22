package watch

import (
	"net/url"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"hotpath/internal/events/event"
	"hotpath/internal/events/ingest/rejected"
	"hotpath/internal/events/keypath"
	"hotpath/internal/platform/rawjson"
)

// cutMark ends a name that the catalog has cut short.
const cutMark = "…"

// A filter is what a request's parameters ask for. An event must pass all that are given.
type filter struct {
	event.Filter
	// nameStart stands in for Names, for a name that was cut short.
	nameStart string
	// property is a path as the catalog writes it, and propertyType one of its types.
	property, propertyType string
	// violation is the field of a violation of the plan.
	violation   string
	onlyBlocked bool
}

func readFilter(q url.Values) *filter {
	f := &filter{
		Filter:   event.Filter{Sources: q["source"], Types: q["type"], Names: q["name"], Users: q["user"]},
		property: q.Get("property"), propertyType: q.Get("property_type"), violation: q.Get("violation"), onlyBlocked: q.Get("blocked") == "true",
	}
	const shortestCut = 190
	if start, isCut := strings.CutSuffix(q.Get("name"), cutMark); isCut && len(start) >= shortestCut {
		f.Names, f.nameStart = nil, start
	}
	return f
}

func (f *filter) matches(line event.Line) bool {
	switch {
	case f.onlyBlocked && !line.IsBlocked(), !f.Matches(line):
		return false
	case f.nameStart != "" && !hasNameStart(line, f.nameStart):
		return false
	case f.violation != "" && !violates(line, f.violation):
		return false
	}
	return f.property == "" || f.hasProperty(line, nil)
}

// matchesRejected is false for what only a stored event can have.
func (f *filter) matchesRejected(b *rejected.Brief) bool {
	return !f.onlyBlocked && f.violation == "" && f.property == "" && strings.HasPrefix(b.Name(), f.nameStart) && b.Matches(&f.Filter)
}

func hasNameStart(line event.Line, start string) bool {
	_, name := line.TypeAndName()
	return strings.HasPrefix(string(name), start)
}

// hasProperty looks for the property in the value at a path that leads to it.
func (f *filter) hasProperty(value, path []byte) bool {
	switch {
	case !strings.HasPrefix(f.property, string(path)):
		return false
	case len(path) == len(f.property):
		return f.propertyType == "" || f.propertyType == rawjson.TypeOf(value)
	case value[0] == '{':
		for key, member := range rawjson.Members(value) {
			if f.hasProperty(member, keypath.AppendKey(path, rawjson.Text(key))) {
				return true
			}
		}
	case value[0] == '[':
		for _, item := range rawjson.Items(value) {
			if f.hasProperty(item, append(path, keypath.AnyItem...)) {
				return true
			}
		}
	}
	return false
}

// violates reads what the plan has written into an event that it blocked, let pass or took a property from.
func violates(line event.Line, field string) bool {
	if line.IsBlocked() { // Each description in the reason starts with its field.
		return strings.Contains("; "+gjson.GetBytes(line, "_blocked.reason").Str, "; "+field+" ")
	}
	found := gjson.GetBytes(line, "context.protocols")
	has := func(list, text string) bool {
		return slices.ContainsFunc(found.Get(list).Array(), func(item gjson.Result) bool { return item.Str == text })
	}
	withoutRoot := strings.TrimPrefix(field[max(0, strings.IndexAny(field, ".[")):], ".")
	return has("violations.#.field", field) || has("omitted", withoutRoot)
}
