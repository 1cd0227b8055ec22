package event

import (
	"bytes"
	"slices"

	"github.com/tidwall/gjson"
)

// AppendWithout appends the event to b, less its top-level members with the given keys.
func (l Line) AppendWithout(b []byte, keys ...string) []byte {
	b = append(b, '{')
	gjson.ParseBytes(l).ForEach(func(key, value gjson.Result) bool {
		if !slices.Contains(keys, key.Str) {
			b = append(append(append(append(b, key.Raw...), ':'), value.Raw...), ',')
		}
		return true
	})
	return append(bytes.TrimSuffix(b, []byte(",")), '}')
}
