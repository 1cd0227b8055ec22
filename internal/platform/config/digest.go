package config

import (
	"crypto/sha256"
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// Digests sums up each setting of a checked group, by its key, so that two machines can compare theirs
// without showing them. local replaces the texts that are expected to differ, such as folders.
func Digests[T any](group *T, local *strings.Replacer) map[string]string {
	digests := map[string]string{}
	for key, m := range groupMembers(reflect.ValueOf(group).Elem()) {
		digests[key[len("."):]] = digest(m.value, local)
	}
	return digests
}

// Digest is [Digests] for a setting, or a group as a whole.
func Digest(setting any, local *strings.Replacer) string {
	return digest(reflect.ValueOf(setting), local)
}

// digest is too short to tell what a secret is.
func digest(v reflect.Value, local *strings.Replacer) string {
	sum := sha256.Sum256([]byte(describe(v, local, 0)))
	return fmt.Sprintf("%x", sum[:5])
}

// describe gives the same text for values in which [Diff] finds no difference.
func describe(v reflect.Value, local *strings.Replacer, depth int) string {
	const maxDepth = 24 // What a setting is compiled to may have cycles.
	if isAbsent(v) || depth > maxDepth {
		return ""
	}
	var parts []string
	add := func(key string, value reflect.Value) { parts = append(parts, key+":"+describe(value, local, depth+1)) }
	switch v.Kind() {
	case reflect.Pointer, reflect.Interface:
		return describe(v.Elem(), local, depth+1)
	case reflect.String:
		return fmt.Sprintf("%q", local.Replace(v.String()))
	case reflect.Slice, reflect.Array:
		for i := range v.Len() {
			add(fmt.Sprint(i), v.Index(i))
		}
	case reflect.Map:
		for key, value := range v.Seq2() {
			add(describe(key, local, depth+1), value)
		}
	case reflect.Struct:
		if isGroup(v.Type()) && v.CanInterface() {
			for key, m := range groupMembers(v) {
				add(key, m.value)
			}
		}
		if parts == nil { // It is one setting's value.
			for field, value := range v.Fields() {
				add(field.Name, value)
			}
		}
	case reflect.Func, reflect.Chan, reflect.UnsafePointer:
	default:
		return fmt.Sprint(v)
	}
	slices.Sort(parts)
	return "{" + strings.Join(parts, ",") + "}"
}
