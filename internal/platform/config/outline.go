package config

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"
)

// A Kind is the sort of value that a setting takes, in the manual's words.
type Kind string

// The kinds of settings.
const (
	Group       Kind = "group"
	List        Kind = "list"
	Map         Kind = "map"
	Anything    Kind = "any"
	Text        Kind = "text"
	Boolean     Kind = "true or false"
	WholeNumber Kind = "whole number"
	Number      Kind = "number"
	Duration    Kind = "duration"
	Bytes       Kind = "size"
	TextOrList  Kind = "text, or a list"
)

// A Setting is what the decoder knows of one key, for the reference and the schema.
type Setting struct {
	Key  string
	Kind Kind
	// Field is its name in the struct Owner.
	Owner reflect.Type
	Field string
	// Default is as it would be written, or "" if there is none.
	Default      string
	NeedsRestart bool

	// Item is what a List or a Map holds.
	Item *Setting
	// Members and BackEnds are a Group's.
	Members  []Setting
	BackEnds []BackEndSettings
}

// BackEndSettings are the keys that a group also has if its url has one of the schemes.
type BackEndSettings struct {
	Schemes []string
	Members []Setting
}

// Outline describes a settings type, with the back ends that have been offered.
func (d *Document) Outline(t reflect.Type) Setting { return d.outline(fresh(t)) }

func (d *Document) outline(v reflect.Value) Setting {
	if v.Kind() == reflect.Pointer {
		if v.IsNil() {
			return d.Outline(v.Type().Elem())
		}
		v = v.Elem()
	}
	s := Setting{Kind: kindOf(v)}
	switch s.Kind {
	case Group:
		d.addMembers(&s, v)
		return s
	case List, Map:
		s.Item = new(d.Outline(v.Type().Elem()))
	}
	s.Default = written(v)
	return s
}

func (d *Document) addMembers(group *Setting, v reflect.Value) {
	for field, value := range v.Fields() {
		switch key := field.Tag.Get("yaml"); key {
		case "":
		case inlineTag:
			d.addMembers(group, value)
		case backEndTag:
			group.BackEnds = d.outlineBackEnds(d.backEnds[field.Type])
		default:
			s := d.outline(value)
			s.Key, s.Owner, s.Field, s.NeedsRestart = key, v.Type(), field.Name, field.Tag.Get("reload") == "restart"
			group.Members = append(group.Members, s)
		}
	}
}

// outlineBackEnds has one entry for the schemes that have the same settings.
func (d *Document) outlineBackEnds(types backEndTypes) (all []BackEndSettings) {
	for _, scheme := range slices.Sorted(maps.Keys(types)) {
		members := d.Outline(types[scheme]).Members
		i := slices.IndexFunc(all, func(b BackEndSettings) bool { return reflect.DeepEqual(b.Members, members) })
		if i < 0 {
			i, all = len(all), append(all, BackEndSettings{Members: members})
		}
		all[i].Schemes = append(all[i].Schemes, scheme)
	}
	return all
}

func kindOf(v reflect.Value) Kind {
	switch v.Addr().Interface().(type) {
	case jsonSetting:
		return Anything
	case *Secrets, *URLs:
		return TextOrList
	case *Size:
		return Bytes
	case *time.Duration:
		return Duration
	case *int:
		return WholeNumber
	case *float64:
		return Number
	}
	switch {
	case isGroup(v.Type()):
		return Group
	case v.Kind() == reflect.Bool:
		return Boolean
	case isText(v.Type()):
		return Text
	case v.Kind() == reflect.Slice:
		return List
	case v.Kind() == reflect.Map:
		return Map
	}
	return Text
}

// written is a default value as a user would write it.
func written(v reflect.Value) string {
	if v.IsZero() && v.Kind() != reflect.Bool {
		return ""
	}
	switch value := v.Interface().(type) {
	case Size:
		return value.written()
	case time.Duration:
		return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(value.String())
	}
	if v.Kind() != reflect.Slice || isText(v.Type()) {
		return fmt.Sprint(v)
	}
	items := make([]string, v.Len())
	for i := range items {
		items[i] = written(v.Index(i))
	}
	return "[" + strings.Join(items, ", ") + "]"
}

// written is exact, where String rounds.
func (s Size) written() string {
	for _, unit := range []struct {
		name string
		size Size
	}{{"GiB", GiB}, {"MiB", MiB}, {"MB", 1e6}, {"KiB", KiB}, {"KB", 1e3}} {
		if s%unit.size == 0 {
			return fmt.Sprint(int64(s/unit.size), unit.name)
		}
	}
	return fmt.Sprint(int64(s))
}
