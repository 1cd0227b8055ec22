package catalog

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"hotpath/internal/events/keypath"
	"hotpath/internal/platform/jsonpath"
)

// requiredFrom is how many objects must all have had a key for a draft to call it required.
const requiredFrom = 20

// Draft writes a tracking plan in YAML that describes the report, for people to tighten. It adds up the sources.
func (r *Report) Draft(hides Hider) string {
	tracks, calls := map[string]*observed{}, map[string]*observed{}
	for _, e := range r.Events {
		roots, name, own := tracks, e.Name, "properties"
		if e.Type == "identify" || e.Type == "group" {
			roots, name, own = calls, e.Type, "traits"
		} else if e.Type != "track" || e.IsOther {
			continue
		}
		root := cmp.Or(roots[name], newObserved())
		roots[name] = root
		root.values["object"] += e.Read
		for _, p := range e.Properties {
			if at := keypath.Split(p.Path); len(at) > 1 && at[0] == own {
				// A plan sees a value before it is hashed, and the catalog after.
				root.at(at[1:]).add(p, hides(e.Source, append(at, nil)))
			}
		}
	}

	var out strings.Builder
	out.WriteString("# Written by `hotpath plan init` from the events that have arrived. Each entry is a JSON Schema.\nevents:\n")
	for _, name := range slices.Sorted(maps.Keys(tracks)) {
		tracks[name].write(&out, "  ", yamlText(name), true)
	}
	for _, name := range slices.Sorted(maps.Keys(calls)) {
		calls[name].write(&out, "", name, false) // Each call brings only the traits that it has news of.
	}
	return out.String()
}

// observed is what was seen at one path, and within it.
type observed struct {
	// values counts by type, and times the strings that were times.
	values   map[string]int64
	times    int64
	isHashed bool

	members       map[string]*observed
	others, items *observed
}

func newObserved() *observed {
	return &observed{values: map[string]int64{}, members: map[string]*observed{}}
}

// at goes down to a location, and adds what is missing on the way.
func (o *observed) at(location jsonpath.Location) *observed {
	for _, step := range location {
		switch step := step.(type) {
		case string:
			o.members[step] = cmp.Or(o.members[step], newObserved())
			o = o.members[step]
		case int:
			o.items = cmp.Or(o.items, newObserved())
			o = o.items
		default:
			o.others = cmp.Or(o.others, newObserved())
			o = o.others
		}
	}
	return o
}

func (o *observed) add(p Property, isHashed bool) {
	for name, n := range p.Types {
		o.values[name] += n
	}
	o.times += p.Times
	o.isHashed = o.isHashed || isHashed
}

func (o *observed) count() (n int64) {
	for _, ofType := range o.values {
		n += ofType
	}
	return n
}

// write puts a schema with nothing within it on one line.
func (o *observed) write(out *strings.Builder, indent, key string, mayRequire bool) {
	keywords := o.keywords(mayRequire)
	if len(o.members) == 0 && o.others == nil && o.items == nil {
		out.WriteString(indent + key + ": {" + strings.Join(keywords, ", ") + "}\n")
		return
	}
	out.WriteString(indent + key + ":\n")
	indent += "  "
	for _, keyword := range keywords {
		out.WriteString(indent + keyword + "\n")
	}
	if len(o.members) > 0 {
		out.WriteString(indent + "properties:\n")
	}
	for _, key := range slices.Sorted(maps.Keys(o.members)) {
		o.members[key].write(out, indent+"  ", yamlText(key), mayRequire)
	}
	if o.others != nil {
		o.others.write(out, indent, "additionalProperties", mayRequire)
	}
	if o.items != nil {
		o.items.write(out, indent, "items", mayRequire)
	}
}

func (o *observed) keywords(mayRequire bool) (keywords []string) {
	switch types := slices.Sorted(maps.Keys(o.values)); {
	case o.isHashed:
	case len(types) > 1:
		keywords = append(keywords, "type: "+yamlList(types))
	case len(types) == 1 && types[0] != "null": // Null alone says nothing of what is to come.
		keywords = append(keywords, "type: "+types[0])
	}
	if o.times > 0 && o.times == o.values["string"] {
		keywords = append(keywords, "format: date-time")
	}
	required := slices.DeleteFunc(slices.Sorted(maps.Keys(o.members)), func(key string) bool {
		return o.members[key].count() != o.values["object"]
	})
	if mayRequire && len(required) > 0 && o.values["object"] >= requiredFrom {
		keywords = append(keywords, "required: "+yamlList(required))
	}
	return keywords
}

var (
	plainText = regexp.MustCompile(`^\pL([\pL\pN_ -]*[\pL\pN_])?$`)
	yamlWords = []string{"null", "true", "false", "yes", "no", "on", "off", "y", "n"}
)

// yamlText quotes all but the plainest text, since senders choose it. Go's escapes are among YAML's.
func yamlText(text string) string {
	if plainText.MatchString(text) && !strings.Contains(text, " -") && !slices.Contains(yamlWords, strings.ToLower(text)) {
		return text
	}
	return strconv.Quote(text)
}

func yamlList(texts []string) string {
	items := make([]string, len(texts))
	for i, text := range texts {
		items[i] = yamlText(strings.ReplaceAll(text, "${", "$${")) // It would name a variable.
	}
	return "[" + strings.Join(items, ", ") + "]"
}
