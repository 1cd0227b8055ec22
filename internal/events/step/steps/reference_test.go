package steps_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"hotpath/internal/events/step"
)

// The reference works on decoded JSON, one step at a time. A path is keys, in which * is any key or
// element, and ** any number of levels.

type (
	object = map[string]any
	path   []string
)

func (p path) String() string { return strings.ReplaceAll("$."+strings.Join(p, "."), "**", "") }

// each calls visit with every value that the path selects, and stores what it returns.
func (p path) each(value any, visit func(any) (_ any, keep bool)) (_ any, keep bool) {
	if len(p) == 0 {
		return visit(value)
	}
	rest := p[1:]
	if p[0] == "**" {
		value, _ = rest.each(value, visit)
		rest = p
	}
	switch v := value.(type) {
	case object:
		for key := range v {
			if p[0] == key || p[0][0] == '*' {
				if v[key], keep = rest.each(v[key], visit); !keep {
					delete(v, key)
				}
			}
		}
	case []any:
		if p[0][0] == '*' {
			left := []any{}
			for _, element := range v {
				if element, keep = rest.each(element, visit); keep {
					left = append(left, element)
				}
			}
			return left, true
		}
	}
	return value, true
}

func (p path) values(in any) (found []any) {
	p.each(in, func(v any) (any, bool) {
		found = append(found, v)
		return v, true
	})
	return found
}

func (p path) remove(in any) { p.each(in, func(any) (any, bool) { return nil, false }) }

// put takes a path of keys.
func (p path) put(in, value any) (_ any, ok bool) {
	if len(p) == 0 {
		return decode(encode(value)), true
	}
	if in == nil {
		in = object{}
	}
	o, ok := in.(object)
	if !ok {
		return in, false
	}
	inner, ok := p[1:].put(o[p[0]], value)
	if ok {
		o[p[0]] = inner
	}
	return o, ok
}

func move(in any, from, to path) {
	values := from.values(in)
	if len(values) == 0 {
		return
	}
	trial := decode(encode(in))
	from.remove(trial)
	if _, ok := to.put(trial, values[0]); ok {
		from.remove(in)
		to.put(in, values[0])
	}
}

var numberSyntax = regexp.MustCompile(`^-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d{1,2})?$`)

func cast(value any, to string) any {
	switch value.(type) {
	case nil, object, []any:
		return value
	}
	switch text := fmt.Sprint(value); {
	case to == "string":
		return text
	case to == "number" && numberSyntax.MatchString(text):
		return json.Number(text)
	case to == "boolean" && slices.Contains([]string{"true", "1", "false", "0"}, text):
		return text == "true" || text == "1"
	}
	return value
}

func accepts(wanted, value any) bool {
	number, isNumber := value.(json.Number)
	actual, _ := number.Float64()
	switch w := wanted.(type) {
	case []any:
		return slices.ContainsFunc(w, func(one any) bool { return accepts(one, value) })
	case string:
		text, isText := value.(string)
		return isText && regexp.MustCompile("(?s)^"+strings.ReplaceAll(regexp.QuoteMeta(w), `\*`, ".*")+"$").MatchString(text)
	case json.Number:
		exact, _ := w.Float64()
		return isNumber && actual == exact
	case object:
		above, hasAbove := w["above"].(float64)
		below, hasBelow := w["below"].(float64)
		return isNumber && (!hasAbove || actual > above) && (!hasBelow || actual < below)
	}
	return wanted == value
}

func decode(text string) (value any) {
	d := json.NewDecoder(strings.NewReader(text))
	d.UseNumber()
	if err := d.Decode(&value); err != nil {
		panic(fmt.Sprint(err, " in ", text))
	}
	return value
}

func encode(value any) string {
	text, _ := json.Marshal(value)
	return string(text)
}

type generator struct{ *rand.Rand }

func pick[T any](g generator, from ...T) T { return from[g.IntN(len(from))] }

func (g generator) key() string { return pick(g, "a", "b", "c", `é"`) }

func (g generator) scalar() any {
	return pick[any](g, nil, true, false, json.Number("1"), json.Number("1.0"), json.Number("-2.50"), json.Number("12345678901234567890"),
		"", "1", "0", "007", "2.5", "true", "ab", "a,b}\n", `a"\`, "<é>")
}

func (g generator) value(depth int) any {
	switch n := g.IntN(4); {
	case depth == 0 || n == 0:
		return g.scalar()
	case n == 1:
		list := []any{}
		for range g.IntN(4) {
			list = append(list, g.value(depth-1))
		}
		return list
	}
	o := object{}
	for range g.IntN(5) {
		o[g.key()] = g.value(depth - 1)
	}
	return o
}

func (g generator) keys() (p path) {
	for range 1 + g.IntN(2) {
		p = append(p, g.key())
	}
	return p
}

func (g generator) plain() path { return append(path{pick(g, "properties", "traits")}, g.keys()...) }

func (g generator) anyPath() path {
	return pick(g, g.plain(), g.plain(), path{"properties", "*", g.key()}, path{"properties", g.key(), "*"}, path{"**", g.key()}, path{"traits"})
}

func (g generator) condition() (settings object, holds func(any) bool) {
	wanted, paths := object{}, map[string]path{}
	for range 1 + g.IntN(2) {
		p := g.anyPath()
		paths[p.String()] = p
		wanted[p.String()] = pick[any](g, g.scalar(), nil, "a*", "*b*", "*", object{"above": 0.5}, object{"above": -3.0, "below": 1.0}, []any{g.scalar(), g.scalar(), nil})
	}
	return wanted, func(event any) bool {
		for text, p := range paths {
			values := p.values(event)
			if values == nil {
				values = []any{nil}
			}
			if !slices.ContainsFunc(values, func(v any) bool { return accepts(wanted[text], v) }) {
				return false
			}
		}
		return true
	}
}

// action has no function for `discard`.
func (g generator) action() (settings object, apply func(any)) {
	p, from, to, value := g.anyPath(), g.keys(), g.keys(), g.value(1)
	inElements := func(within path, change func(any) any) func(any) {
		return func(e any) { within.each(e, func(v any) (any, bool) { return change(v), true }) }
	}
	switch g.IntN(12) {
	case 0, 1:
		p = g.plain()
		return object{"set": object{p.String(): value}}, func(e any) { p.put(e, value) }
	case 2:
		within := path{"properties", g.key(), "*"}
		return object{"set": object{slices.Concat(within, to).String(): value}}, inElements(within, func(v any) any {
			v, _ = to.put(v, value)
			return v
		})
	case 3, 4:
		if from, to := g.plain(), g.plain(); !slices.Equal(from, to) {
			return object{"move": object{from.String(): to.String()}}, func(e any) { move(e, from, to) }
		}
	case 5:
		if array := (path{"properties", g.key()}); !slices.Equal(from, to) {
			within := slices.Concat(array, path{"*"})
			return object{"move": object{slices.Concat(within, from).String(): slices.Concat(within, to).String()}}, inElements(array, func(v any) any {
				elements, _ := v.([]any)
				for _, element := range elements {
					move(element, from, to)
				}
				return v
			})
		}
	case 6, 7, 8:
		to := pick(g, "string", "number", "boolean")
		return object{"cast": object{p.String(): to}}, inElements(p, func(v any) any { return cast(v, to) })
	case 9, 10:
		other := g.anyPath()
		return object{"remove": []string{p.String(), other.String()}}, func(e any) {
			p.remove(e)
			other.remove(e)
		}
	}
	return object{"discard": true}, nil
}

func (g generator) step() (settings object, apply func(any) (keep bool)) {
	settings, act := g.action()
	when, unless := func(any) bool { return true }, func(any) bool { return false }
	if act == nil || g.IntN(3) == 0 {
		settings["if"], when = g.condition()
	}
	if g.IntN(4) == 0 {
		settings["unless"], unless = g.condition()
	}
	return settings, func(e any) bool {
		if !when(e) || unless(e) {
			return true
		}
		if act != nil {
			act(e)
		}
		return act != nil
	}
}

func TestStepsDoWhatAPlainReferenceDoes(t *testing.T) {
	g := generator{rand.New(rand.NewPCG(25, 1))}
	var e step.Event
	changed, discarded := 0, 0
	for range 600 {
		var list []object
		var reference []func(any) bool
		for range 1 + g.IntN(5) {
			settings, apply := g.step()
			list, reference = append(list, settings), append(reference, apply)
		}
		text := encode(list)
		chain := load(t, text).Chain()
		for range 10 {
			parts := object{"properties": g.value(3), "traits": g.value(2)}
			maps.DeleteFunc(parts, func(_ string, v any) bool { return v == false })
			const untouched = `"context":{"x":"\u0041\/","n":1E+2}`
			came := stored(untouched + strings.TrimSuffix(","+strings.TrimSuffix(encode(parts)[1:], "}"), ","))
			wanted := decode(came)
			isKept := !slices.ContainsFunc(reference, func(apply func(any) bool) bool { return !apply(wanted) })

			line := []byte(came)
			e.Reset(line, 0)
			verdict := chain.Run(&e)
			require.Equal(t, came, string(line), "the steps wrote over their input")
			require.Equal(t, isKept, verdict == step.Pass, "%s\n%s", text, came)
			if !isKept {
				discarded++
				continue
			}
			require.Equal(t, encode(wanted), encode(decode(string(e.Line))), "%s\n%s", text, came)
			require.True(t, bytes.HasSuffix(e.Line, []byte(tail)), "%s\n%s", text, e.Line)
			if !strings.Contains(came+text, `é\"`) { // With such a key, intake has respelled all text.
				require.Contains(t, string(e.Line), untouched)
			}
			if string(e.Line) != came {
				changed++
			}
		}
	}
	require.Greater(t, changed, 1500)
	require.Greater(t, discarded, 100)
}
