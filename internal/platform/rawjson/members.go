package rawjson

import (
	"iter"

	"github.com/go-json-experiment/json/jsontext"
)

// Members yields an object's keys, with their quotes, and their values, none of which is empty.
func Members[T JSON](object T) iter.Seq2[T, T] {
	return func(yield func(key, value T) bool) {
		for at := 0; ; {
			var key, value T
			key, value, at = nextMember(object, at)
			if len(value) == 0 || !yield(key, value) {
				return
			}
		}
	}
}

// Elements yields an array's indexes and values.
func Elements[T JSON](array T) iter.Seq2[int, T] {
	return func(yield func(int, T) bool) {
		for i, start := 0, 1; ; i++ {
			for start < len(array) && (array[start] == ',' || array[start] <= ' ') {
				start++
			}
			end := ValueEnd(array, start)
			if start >= len(array) || array[start] == ']' || !yield(i, array[start:end]) {
				return
			}
			start = end
		}
	}
}

func nextMember[T JSON](object T, start int) (key, value T, end int) {
	for start < len(object) && object[start] != '"' {
		start++
	}
	end, _ = StringEnd(object, start)
	key = object[start:end]

	start = end
	for start < len(object) && (object[start] == ':' || object[start] <= ' ') {
		start++
	}
	end = ValueEnd(object, start)
	return key, object[start:end], end
}

// Text returns what a string says. Without escapes, that shares its memory.
func Text[T JSON](quoted T) T {
	_, escaped := StringEnd(quoted, 0)
	return Unquote(quoted, escaped)
}

// Unquote is Text for a caller that knows whether the string has an escape.
func Unquote[T JSON](quoted T, escaped bool) T {
	if !escaped && len(quoted) >= len(`""`) {
		return quoted[1 : len(quoted)-1]
	}
	return unescape(quoted)
}

func unescape[T JSON](quoted T) T {
	text, _ := jsontext.AppendUnquote(nil, quoted) // It puts U+FFFD for what it complains of.
	return T(text)
}
