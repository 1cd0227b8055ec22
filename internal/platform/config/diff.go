package config

import (
	"cmp"
	"crypto/sha256"
	"encoding"
	"fmt"
	"maps"
	"reflect"
	"slices"
)

// A Difference is one setting that two versions disagree on. It has no values, which may be secret.
type Difference struct {
	// Path is like ingest.sinks[lake].url. Items of a list go by their name, if they have one.
	Path string `json:"setting"`
	// Kind is added, removed or changed.
	Kind string `json:"change"`
	// NeedsRestart is set for, and within, a field that is tagged `reload:"restart"`. A group tagged
	// `reload:"restart-to-switch"` needs one only to be added or removed.
	NeedsRestart bool `json:"-"`
}

func (d Difference) String() string { return d.Kind + " " + d.Path }

// A Fingerprint stands for what settings depend on beyond their own text, such as the contents of
// a file that they name. A field of this type that is tagged `diff:"NAME"` counts as a setting in
// [Diff], so that a reload notices when it changes.
type Fingerprint [sha256.Size]byte

// FingerprintOf sums up some texts.
func FingerprintOf(texts ...string) Fingerprint { return sha256.Sum256(fmt.Appendf(nil, "%q", texts)) }

// Same reports whether two checked settings mean the same.
func Same[T any](a, b *T) bool { return len(Diff(a, b)) == 0 }

// Diff lists how two checked settings differ.
func Diff[T any](before, after *T) []Difference {
	var d differ
	d.compare(Difference{}, reflect.ValueOf(before), reflect.ValueOf(after))
	return d.found
}

type differ struct{ found []Difference }

func (d *differ) note(at Difference, kind string) {
	at.Kind = kind
	d.found = append(d.found, at)
}

func isAbsent(v reflect.Value) bool { return !v.IsValid() || v.Kind() == reflect.Pointer && v.IsNil() }

func isText(t reflect.Type) bool {
	return reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextUnmarshaler]())
}

func isGroup(t reflect.Type) bool {
	return t.Kind() == reflect.Struct && !isText(t) && !reflect.PointerTo(t).Implements(reflect.TypeFor[jsonSetting]())
}

func (d *differ) compare(at Difference, before, after reflect.Value) {
	switch {
	case isAbsent(before) && isAbsent(after):
	case isAbsent(before):
		d.note(at, "added")
	case isAbsent(after):
		d.note(at, "removed")
	case before.Type() != after.Type():
		d.note(at, "changed")
	case before.Kind() == reflect.Pointer:
		d.compare(at, before.Elem(), after.Elem())
	case isGroup(before.Type()):
		d.compareMembers(at, groupMembers(before), groupMembers(after))
	case before.Kind() == reflect.Slice && isGroup(before.Type().Elem()):
		d.compareLists(at, listMembers(before), listMembers(after))
	case !isSameValue(before, after):
		d.note(at, "changed")
	}
}

func isSameValue(a, b reflect.Value) bool {
	if kind := a.Kind(); (kind == reflect.Slice || kind == reflect.Map) && a.Len()+b.Len() == 0 {
		return true
	}
	return reflect.DeepEqual(a.Interface(), b.Interface())
}

// A member is one setting of a group, or one item of a list.
type member struct {
	value  reflect.Value
	order  int
	reload string
}

func groupMembers(group reflect.Value) map[string]member {
	members := map[string]member{}
	for field, value := range fields(group) {
		if key := cmp.Or(field.Tag.Get("yaml"), field.Tag.Get("diff")); key != "" && key != backEndTag {
			members["."+key] = member{value, len(members), field.Tag.Get("reload")}
		}
	}
	return members
}

func listMembers(list reflect.Value) map[string]member {
	members, seen := map[string]member{}, map[string]int{}
	for i := range list.Len() {
		name := fmt.Sprint(i)
		if field, ok := settingsOf(list.Index(i))["name"]; ok {
			name = cmp.Or(field.String(), name)
		}
		seen[name]++
		if seen[name] > 1 { // A source may have an entry for each of its keys.
			name = fmt.Sprint(name, " #", seen[name])
		}
		members["["+name+"]"] = member{value: list.Index(i), order: i}
	}
	return members
}

// inOrder lists the keys of both, as they stand in the settings.
func inOrder(before, after map[string]member) []string {
	all := maps.Clone(before)
	maps.Copy(all, after)
	return slices.SortedFunc(maps.Keys(all), func(a, b string) int {
		return cmp.Or(cmp.Compare(all[a].order, all[b].order), cmp.Compare(a, b))
	})
}

func (d *differ) compareMembers(at Difference, before, after map[string]member) {
	for _, key := range inOrder(before, after) {
		old, next := before[key], after[key]
		inner := Difference{Path: at.Path + key, NeedsRestart: at.NeedsRestart}
		if at.Path == "" {
			inner.Path = key[len("."):]
		}
		switch cmp.Or(next.reload, old.reload) {
		case "restart":
			inner.NeedsRestart = true
		case "restart-to-switch":
			inner.NeedsRestart = inner.NeedsRestart || isAbsent(old.value) || isAbsent(next.value)
		}
		d.compare(inner, old.value, next.value)
	}
}

// compareLists also notices the same items in another order, which can matter.
func (d *differ) compareLists(at Difference, before, after map[string]member) {
	already := len(d.found)
	d.compareMembers(at, before, after)
	if len(d.found) == already && !slices.Equal(inOrder(before, before), inOrder(after, after)) {
		d.note(at, "changed")
	}
}
