package rawjson

import "iter"

// Items yields an array's indexes and items. The array has no white space between its tokens.
func Items[T JSON](array T) iter.Seq2[int, T] {
	return func(yield func(int, T) bool) {
		for i, start := 0, 1; start < len(array) && array[start] != ']'; i++ {
			end := ValueEnd(array, start)
			if !yield(i, array[start:end]) {
				return
			}
			start = end + 1
		}
	}
}

// TypeOf names the type of a value that is not empty, as JSON Schema does.
func TypeOf[T JSON](value T) string {
	switch value[0] {
	case '"':
		return "string"
	case '{':
		return "object"
	case '[':
		return "array"
	case 't', 'f':
		return "boolean"
	case 'n':
		return "null"
	}
	return "number"
}
