package config

import (
	"iter"
	"reflect"
)

const (
	inlineTag  = ",inline"
	backEndTag = ",backend"
)

// fields goes through a struct's fields, and through those of its inline groups and its back end.
func fields(v reflect.Value) iter.Seq2[reflect.StructField, reflect.Value] {
	return func(yield func(reflect.StructField, reflect.Value) bool) { walkFields(v, yield) }
}

func walkFields(v reflect.Value, yield func(reflect.StructField, reflect.Value) bool) (more bool) {
	for field, value := range v.Fields() {
		switch tag := field.Tag.Get("yaml"); {
		case tag == inlineTag:
			more = walkFields(value, yield)
		case tag == backEndTag && !value.IsNil():
			more = walkFields(value.Elem().Elem(), yield)
		default:
			more = yield(field, value)
		}
		if !more {
			return false
		}
	}
	return true
}

// settingsOf finds a struct's settings by key. Two fields with one key are a mistake in the program.
func settingsOf(v reflect.Value) map[string]reflect.Value {
	settings := map[string]reflect.Value{}
	for field, value := range fields(v) {
		key := field.Tag.Get("yaml")
		if key == "" || key == backEndTag {
			continue
		}
		if _, taken := settings[key]; taken {
			panic("config: " + v.Type().String() + " has two settings called " + key)
		}
		settings[key] = value
	}
	return settings
}

// backEndField finds the field for a back end that is yet to be chosen.
func backEndField(v reflect.Value) (_ reflect.Value, found bool) {
	for field, value := range fields(v) {
		if field.Tag.Get("yaml") == backEndTag {
			return value, true
		}
	}
	return reflect.Value{}, false
}
