// Package jsonpath names values within a JSON document.
package jsonpath

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A Location is the way from the root of a JSON value to a value within: keys are strings and
// indexes ints.
type Location []any

var plainKey = regexp.MustCompile(`^[\pL\pN_$@-]+$`)

// Format writes the location as a Path that selects it or, unless exact, it and its siblings in
// every array on the way.
func (l Location) Format(exact bool) string {
	var b strings.Builder
	b.WriteByte('$')
	for _, step := range l {
		switch key, isKey := step.(string); {
		case isKey && plainKey.MatchString(key):
			b.WriteString("." + key)
		case isKey:
			fmt.Fprintf(&b, "[%q]", key)
		case exact:
			fmt.Fprintf(&b, "[%d]", step)
		default:
			b.WriteString("[*]")
		}
	}
	return b.String()
}

// Keys lists the keys on the way, without the indexes.
func (l Location) Keys() (keys []string) {
	for _, step := range l {
		if key, ok := step.(string); ok {
			keys = append(keys, key)
		}
	}
	return keys
}

// A Path selects values in JSON, with the part of JSONPath that needs no look at the values:
// $.a.b, $.a[0], $.a[*].b, $.*.b, $..b and $["a.b"]. The leading "$." is optional.
type Path struct{ steps []step }

type step struct {
	// want is a key, an index, or nil for any.
	want any
	// deep allows any number of levels before this one.
	deep bool
}

var stepSyntax = regexp.MustCompile(`^(?:(\.\.?)([^.\[\]]+)|(\.\.)?\[(\*|\d{1,9}|"(?:[^"\\]|\\.)*")\])`)

// UnmarshalText reads a path.
func (p *Path) UnmarshalText(text []byte) error {
	invalid := fmt.Errorf(`%q must be a path, such as $.items[*].id, $..updated_at or $["a.b"]`, text)
	rest := string(text)
	switch {
	case rest == "$" || strings.HasPrefix(rest, "$.") || strings.HasPrefix(rest, "$["):
		rest = rest[1:]
	case !strings.HasPrefix(rest, "[") && !strings.HasPrefix(rest, "."):
		rest = "." + rest
	}
	for p.steps = []step{}; rest != ""; {
		m := stepSyntax.FindStringSubmatch(rest)
		if m == nil {
			return invalid
		}
		s := step{deep: m[1] == ".." || m[3] == ".."}
		var err error
		switch key, bracket := m[2], m[4]; {
		case key == "*" || bracket == "*":
		case key != "":
			s.want = key
		case bracket[0] == '"':
			s.want, err = strconv.Unquote(bracket)
		default:
			s.want, err = strconv.Atoi(bracket)
		}
		if err != nil {
			return invalid
		}
		p.steps, rest = append(p.steps, s), rest[len(m[0]):]
	}
	return nil
}

// IsZero reports whether the path was never read, as for an empty item of a list.
func (p Path) IsZero() bool { return p.steps == nil }

// String writes the path in a form that reads back.
func (p Path) String() string {
	parts := []string{"$"}
	for _, s := range p.steps {
		part := ".*"
		if s.want != nil {
			part = Location{s.want}.Format(true)[len("$"):]
		}
		if s.deep {
			part = ".." + strings.TrimPrefix(part, ".")
		}
		parts = append(parts, part)
	}
	return strings.Join(parts, "")
}

// Anywhere returns a path that selects what p does, below any value and not only below the root.
func (p Path) Anywhere() Path {
	steps := slices.Clone(p.steps)
	if len(steps) > 0 {
		steps[0].deep = true
	}
	return Path{steps}
}

// IsAnywhere reports whether the path begins with "..".
func (p Path) IsAnywhere() bool { return len(p.steps) > 0 && p.steps[0].deep }

// StartsWith reports whether the path's first step is to that member of the root.
func (p Path) StartsWith(key string) bool { return len(p.steps) > 0 && p.steps[0] == step{want: key} }

// Within returns the path as if it began at a member of the root.
func (p Path) Within(key string) Path { return Path{slices.Concat([]step{{want: key}}, p.steps)} }

// DeepExample returns a location that the path selects, with many levels for each "..".
func (p Path) DeepExample() (at Location) {
	for i, to := range p.Example() {
		if p.steps[i].deep {
			at = append(at, slices.Repeat(Location{""}, 8)...)
		}
		at = append(at, to)
	}
	return at
}

// AnySelects reports whether one of the paths selects the value at a location.
func AnySelects(paths []Path, at Location) bool {
	return slices.ContainsFunc(paths, func(p Path) bool { return selects(p.steps, at) })
}

func selects(steps []step, at Location) bool {
	if len(steps) == 0 || len(at) == 0 {
		return len(steps) == len(at)
	}
	s := steps[0]
	return (s.want == nil || s.want == at[0]) && selects(steps[1:], at[1:]) || s.deep && selects(steps, at[1:])
}
