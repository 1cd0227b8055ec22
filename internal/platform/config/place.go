package config

import (
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// A Place is one setting, or one group of them, in a [Document].
type Place struct {
	doc  *Document
	path string
}

// Key is the setting called name within p.
func (p Place) Key(name string) Place {
	if p.path == "" {
		return Place{p.doc, name}
	}
	return Place{p.doc, p.path + "." + name}
}

// Index is the i-th item of the list at p.
func (p Place) Index(i int) Place { return Place{p.doc, fmt.Sprintf("%s[%d]", p.path, i)} }

// IsSet reports whether the user gave this setting.
func (p Place) IsSet() bool {
	_, ok := p.doc.origins[p.path]
	return ok
}

// SetBy records that an environment variable gave this setting, in place of anything in the file.
func (p Place) SetBy(variable string) {
	for path := range p.doc.origins {
		if within(path, p.path) {
			delete(p.doc.origins, path)
		}
	}
	p.Attribute(variable)
}

// Attribute is SetBy for a variable that leaves the settings within p as they are.
func (p Place) Attribute(variable string) { p.doc.origins[p.path] = origin{name: variable} }

// KeepItems records that the list at p now has only the items with these indexes, in this order.
func (p Place) KeepItems(indexes []int) {
	before := maps.Clone(p.doc.origins)
	maps.DeleteFunc(p.doc.origins, func(path string, _ origin) bool { return path != p.path && within(path, p.path) })
	for to, from := range indexes {
		item := p.Index(from).path
		for path, o := range before {
			if within(path, item) {
				p.doc.origins[p.Index(to).path+path[len(item):]] = o
			}
		}
	}
}

// Failf reports a problem here. None is added within a setting that has one, since what could not
// be read would fail every later check too.
func (p Place) Failf(format string, args ...any) {
	if p.path != "" && slices.ContainsFunc(p.doc.problems, func(old problem) bool { return within(p.path, old.path) }) {
		return
	}
	p.doc.problems = append(p.doc.problems, problem{p.origin(), p.path, fmt.Sprintf(format, args...)})
}

// origin is that of p or, for a setting that is missing, of the nearest group around it.
func (p Place) origin() origin {
	for path := p.path; path != ""; path = path[:max(0, strings.LastIndexAny(path, ".["))] {
		if o, ok := p.doc.origins[path]; ok {
			return o
		}
	}
	return origin{name: p.doc.name}
}

func within(path, group string) bool {
	rest, ok := strings.CutPrefix(path, group)
	return ok && (rest == "" || rest[0] == '.' || rest[0] == '[')
}

// Path resolves a relative file name against the config file's folder. It leaves "" as it is.
func (p Place) Path(name string) string {
	if name == "" || filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(p.doc.dir, name)
}

var validName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$`)

// IsName reports whether [Place.CheckName] would take the text.
func IsName(text string) bool { return validName.MatchString(text) }

// CheckName reports a name that is unfit for a URL path, a file name or a metric label. With a
// non-nil taken it also reports a repeat, ignoring case as some file systems do.
func (p Place) CheckName(name string, taken map[string]bool) {
	switch {
	case name == "":
		p.Failf("is required")
	case !validName.MatchString(name):
		p.Failf("%q must be 1 to 64 letters, digits, dots, dashes or underscores, and start with a letter or digit", name)
	case taken[strings.ToLower(name)]:
		p.Failf("%q is used twice; give each its own name", name)
	case taken != nil:
		taken[strings.ToLower(name)] = true
	}
}

// Between reports a value outside [least, most].
func Between[T ~int | ~int64 | ~float64](at Place, value, least, most T) {
	if !(value >= least && value <= most) { //nolint:staticcheck // As written, NaN fails too.
		at.Failf("%v must be from %v to %v", value, least, most)
	}
}

// OneOf reports a value that is not among the allowed ones.
func OneOf[T ~string](at Place, value T, allowed ...T) {
	if !slices.Contains(allowed, value) {
		at.Failf("%q must be one of %q", value, allowed)
	}
}
