package config

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/goccy/go-yaml/ast"
)

// BackEnds says which settings type each URL scheme stands for. T is an interface, and each value a
// pointer to a struct, of which only the type counts.
//
// A group of settings that has a `url` may have one field of type T, tagged `yaml:",backend"`. The
// decoder fills it with the type for the url's scheme, from the keys beside the url.
type BackEnds[T any] map[string]T

// Offer makes the back ends known to a document that is yet to be decoded.
func (b BackEnds[T]) Offer(doc *Document) {
	types := backEndTypes{}
	for scheme, settings := range b {
		types[scheme] = reflect.TypeOf(settings).Elem()
	}
	doc.backEnds[reflect.TypeFor[T]()] = types
}

// CheckBackEnd validates the url of the group at `at`, and reports whether it names a back end. If
// the group did not come from YAML, backEnd gets that back end's defaults.
func CheckBackEnd[T any](at Place, url *URL, backEnd *T) bool {
	types := at.doc.backEnds[reflect.TypeFor[T]()]
	*url = at.Key("url").CheckURL(*url, slices.Sorted(maps.Keys(types))...)
	chosen, known := types[url.Scheme()]
	if field := reflect.ValueOf(backEnd).Elem(); known && field.IsNil() {
		field.Set(fresh(chosen).Addr())
	}
	return known
}

// backEndTypes has struct types by scheme.
type backEndTypes map[string]reflect.Type

// schemesWith lists the schemes whose back ends have the key, as in "kinesis:// or s3://".
func (types backEndTypes) schemesWith(key string) string {
	var schemes []string
	for _, scheme := range slices.Sorted(maps.Keys(types)) {
		if _, ok := settingsOf(fresh(types[scheme]))[key]; ok {
			schemes = append(schemes, scheme+"://")
		}
	}
	return strings.Join(schemes, " or ")
}

// chooseBackEnd reads a group's url ahead of its other keys, and fills the field for its back end.
func (d *decoder) chooseBackEnd(n ast.Node, field reflect.Value, at Place) (scheme string) {
	var url URL
	d.eachPair(n, at, func(key string, value ast.Node, at Place) {
		if key == "url" {
			d.decode(value, reflect.ValueOf(&url).Elem(), at)
		}
	})
	if chosen, ok := d.doc.backEnds[field.Type()][url.Scheme()]; ok {
		field.Set(fresh(chosen).Addr())
	}
	return url.Scheme()
}
