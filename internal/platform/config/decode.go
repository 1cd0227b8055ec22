package config

import (
	"encoding"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/agnivade/levenshtein"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/token"
)

// A Defaulter fills in its default values before its settings are decoded over them, so that an
// explicit zero is told from an absent key.
type Defaulter interface{ SetDefaults() }

// Defaults returns settings as they are when nothing is given.
func Defaults[T any]() *T { return fresh(reflect.TypeFor[T]()).Addr().Interface().(*T) }

// decoder walks the syntax tree itself because the library's decoder stops at the first problem,
// and reads a scalar such as 0123 as a number before it knows that text is wanted.
type decoder struct {
	doc     *Document
	anchors map[string]ast.Node
}

func newDecoder(doc *Document) *decoder { return &decoder{doc, map[string]ast.Node{}} }

func line(n ast.Node) int { return n.GetToken().Position.Line }

func setDefaults(v reflect.Value) {
	if v.Kind() != reflect.Struct {
		return
	}
	for field, value := range v.Fields() {
		if field.IsExported() {
			setDefaults(value)
		}
	}
	if d, ok := v.Addr().Interface().(Defaulter); ok {
		d.SetDefaults()
	}
}

func fresh(t reflect.Type) reflect.Value {
	v := reflect.New(t).Elem()
	setDefaults(v)
	return v
}

// resolve looks through anchors, aliases and tags.
func (d *decoder) resolve(n ast.Node, at Place) ast.Node {
	switch n := n.(type) {
	case *ast.AnchorNode:
		value := d.resolve(n.Value, at)
		if value == nil || value.Type() == ast.NullType {
			at.Failf("starts with &, which makes it an anchor with no value; if it is text, quote it")
		}
		d.anchors[n.Name.GetToken().Value] = value
		return value
	case *ast.AliasNode:
		value, ok := d.anchors[n.Value.GetToken().Value]
		if !ok {
			at.Failf("starts with *, but names no anchor above it; if it is text, quote it")
		}
		return value
	case *ast.TagNode:
		if !strings.HasPrefix(n.Start.Value, "!!") {
			at.Failf("starts with !, which makes it a YAML tag; if it is text, quote it")
		}
		return d.resolve(n.Value, at)
	}
	return n
}

func (d *decoder) decode(n ast.Node, v reflect.Value, at Place) {
	n = d.resolve(n, at)
	if v.Kind() == reflect.Pointer {
		// A bare `ingest:` turns that part on with its defaults.
		v.Set(fresh(v.Type().Elem()).Addr())
		v = v.Elem()
	}
	if n == nil || n.Type() == ast.NullType {
		return
	}
	if target, ok := v.Addr().Interface().(jsonSetting); ok {
		target.setJSON(d.appendJSON(nil, n, at))
		return
	}
	switch {
	case isText(v.Type()):
		d.decodeScalar(n, v, at)
	case v.Kind() == reflect.Struct:
		d.decodeStruct(n, v, at)
	case v.Kind() == reflect.Map:
		v.Set(reflect.MakeMap(v.Type()))
		d.eachPair(n, at, func(key string, value ast.Node, at Place) {
			item := fresh(v.Type().Elem())
			d.decode(value, item, at)
			v.SetMapIndex(reflect.ValueOf(key), item)
		})
	case v.Kind() == reflect.Slice:
		d.decodeList(n, v, at)
	default:
		d.decodeScalar(n, v, at)
	}
}

func (d *decoder) eachPair(n ast.Node, at Place, visit func(key string, value ast.Node, at Place)) {
	mapping, ok := n.(*ast.MappingNode)
	if !ok {
		at.Failf("must be a group of `key: value` settings")
		return
	}
	// Merged groups go first, so that the keys beside a `<<` win wherever it stands.
	for _, pair := range mapping.Values {
		if pair.Key.IsMergeKey() {
			d.eachPair(d.resolve(pair.Value, at), at, visit)
		}
	}
	for _, pair := range mapping.Values {
		if !pair.Key.IsMergeKey() {
			key := pair.Key.GetToken().Value
			d.doc.origins[at.Key(key).path] = origin{d.doc.name, line(pair.Key)}
			visit(key, pair.Value, at.Key(key))
		}
	}
}

func (d *decoder) decodeStruct(n ast.Node, v reflect.Value, at Place) {
	var scheme string
	var backEnds backEndTypes
	if field, ok := backEndField(v); ok {
		scheme = d.chooseBackEnd(n, field, at)
		backEnds = d.doc.backEnds[field.Type()]
	}
	settings := settingsOf(v)
	d.eachPair(n, at, func(key string, value ast.Node, at Place) {
		if field, ok := settings[key]; ok {
			d.decode(value, field, at)
			return
		}
		switch others := backEnds.schemesWith(key); {
		case others == "":
			failUnknown(at, key, slices.Sorted(maps.Keys(settings)))
		case backEnds[scheme] != nil: // Otherwise the mistake is in the url.
			at.Failf("is for %s, and this url is %s://", others, scheme)
		}
	})
}

func failUnknown(at Place, key string, known []string) {
	near := slices.IndexFunc(known, func(k string) bool { return levenshtein.ComputeDistance(k, strings.ToLower(key)) <= 2 })
	if near >= 0 {
		at.Failf("unknown setting; did you mean %q?", known[near])
	} else {
		at.Failf("unknown setting; the settings here are %s", strings.Join(known, ", "))
	}
}

func (d *decoder) decodeList(n ast.Node, v reflect.Value, at Place) {
	list, ok := n.(*ast.SequenceNode)
	if !ok && kindOf(v) == TextOrList {
		list, ok = &ast.SequenceNode{Values: []ast.Node{n}}, true
	}
	if !ok {
		at.Failf("must be a list, such as [a, b]")
		return
	}
	v.Set(reflect.MakeSlice(v.Type(), len(list.Values), len(list.Values)))
	for i, item := range list.Values {
		d.doc.origins[at.Index(i).path] = origin{d.doc.name, line(item)}
		setDefaults(v.Index(i))
		d.decode(item, v.Index(i), at.Index(i))
	}
}

var reference = regexp.MustCompile(`\$?\$\{([A-Za-z_][A-Za-z0-9_]*\})?`)

func (d *decoder) decodeScalar(n ast.Node, v reflect.Value, at Place) {
	if _, ok := n.(ast.ScalarNode); !ok {
		at.Failf("must be a single value, not a list or a group")
		return
	}
	if err := setScalar(v, d.scalarText(n, at)); err != nil {
		at.Failf("%v", err)
	}
}

// scalarText has the values of variables in the place of their names.
func (d *decoder) scalarText(n ast.Node, at Place) string {
	if literal, ok := n.(*ast.LiteralNode); ok {
		n = literal.Value
	}
	if n.GetToken().Type == token.StringType && startsWithOddSpace.MatchString(n.GetToken().Value) {
		at.Failf("starts with a space that YAML reads as text; remove it, or quote the value")
	}
	return reference.ReplaceAllStringFunc(n.GetToken().Value, func(ref string) string {
		if strings.HasPrefix(ref, "$$") {
			return ref[1:]
		}
		if ref == "${" {
			at.Failf("has a ${ that is not ${NAME}; there are no defaults, and $${ gives the text itself")
			return ref
		}
		name := ref[2 : len(ref)-1]
		value, ok := d.doc.lookup(name)
		if !ok {
			at.Failf("the variable %s is not set; export it or add it to .env", name)
		}
		return value
	})
}

func setScalar(v reflect.Value, text string) error {
	var err error
	var want string
	switch target := v.Addr().Interface().(type) {
	case encoding.TextUnmarshaler:
		return target.UnmarshalText([]byte(text))
	case *time.Duration:
		*target, err = time.ParseDuration(text)
		want = "a duration with its unit, such as 500ms, 10s or 24h"
	case *bool:
		*target, err = strconv.ParseBool(text)
		want = "true or false"
	case *int:
		*target, err = strconv.Atoi(strings.ReplaceAll(text, "_", ""))
		want = "a whole number"
	case *float64:
		*target, err = strconv.ParseFloat(text, 64)
		want = "a number"
	default:
		if v.Kind() != reflect.String {
			return errors.New("has the type " + v.Type().String() + ", which the decoder lacks")
		}
		v.SetString(text)
	}
	if err != nil {
		return fmt.Errorf("%q must be %s", text, want)
	}
	return nil
}
