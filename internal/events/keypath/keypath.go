// Package keypath writes where a property is in an event, as in properties.products[*].sku, for reports
// that must hold no values. What it writes is also a path that settings take.
package keypath

import (
	"slices"
	"strconv"
	"strings"

	"hotpath/internal/platform/jsonpath"
)

const (
	// AnyKey stands for a key that is not to be shown.
	AnyKey = ".*"
	// AnyItem stands for every item of an array.
	AnyItem = "[*]"
	// MaxLength is the most bytes of a path that a report keeps.
	MaxLength = 256
)

// AppendKey adds an object's key to a path, or AnyKey for one that looks like a value.
func AppendKey(path, key []byte) []byte {
	switch {
	case looksLikeValue(key):
		return append(path, AnyKey...)
	case len(key) == 0 || string(key) == "*" || slices.ContainsFunc(key, func(c byte) bool { return c == '.' || c == '[' || c == ']' }):
		return append(strconv.AppendQuote(append(path, '['), string(key)), ']')
	case len(path) == 0:
		return append(path, key...)
	}
	return append(append(path, '.'), key...)
}

// looksLikeValue spots the keys of an object that is used as a map from people or things: e-mail
// addresses, numbers of five digits, and ids of nine.
func looksLikeValue(key []byte) bool {
	digits, hasLetter := 0, false
	for i, c := range key {
		switch {
		case '0' <= c && c <= '9':
			digits++
		case c == '@' && i > 0:
			return true
		case c >= 'A':
			hasLetter = true
		}
	}
	return digits >= 9 || digits >= 5 && !hasLetter
}

// Split reads a path back. It gives 0 for AnyItem, and nil for AnyKey.
func Split(path string) (at jsonpath.Location) {
	for path != "" {
		if rest, isItem := strings.CutPrefix(path, AnyItem); isItem {
			at, path = append(at, 0), rest
			continue
		}
		if quoted, err := strconv.QuotedPrefix(path[1:]); path[0] == '[' && err == nil {
			key, _ := strconv.Unquote(quoted) // QuotedPrefix has checked it.
			at, path = append(at, key), strings.TrimPrefix(path[1+len(quoted):], "]")
			continue
		}
		end := len(path)
		if next := strings.IndexAny(path[1:], ".["); next >= 0 {
			end = 1 + next
		}
		if path[:end] == AnyKey {
			at = append(at, nil)
		} else {
			at = append(at, strings.TrimPrefix(path[:end], "."))
		}
		path = path[end:]
	}
	return at
}
