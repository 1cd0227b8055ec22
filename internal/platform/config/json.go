package config

import (
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/token"
)

// JSON is a setting of any shape, as compact JSON with its keys in the order of the file. It is empty
// if the setting is absent. A struct that embeds it is decoded in the same way.
type JSON string

func (j *JSON) setJSON(text []byte) { *j = JSON(text) }

type jsonSetting interface{ setJSON(text []byte) }

// appendJSON takes a node that has been resolved. Only what YAML and JSON both read as a number is
// one, so 0123 and 1_000 are text, as is whatever comes from a variable.
func (d *decoder) appendJSON(b []byte, n ast.Node, at Place) []byte {
	switch n := n.(type) {
	case nil, *ast.NullNode:
		return append(b, "null"...)
	case *ast.BoolNode:
		return append(b, strings.ToLower(n.GetToken().Value)...)
	case *ast.MappingNode:
		return d.appendObject(b, n, at)
	case *ast.SequenceNode:
		b = append(b, '[')
		for i, item := range n.Values {
			if i > 0 {
				b = append(b, ',')
			}
			d.doc.origins[at.Index(i).path] = origin{d.doc.name, line(item)}
			b = d.appendJSON(b, d.resolve(item, at.Index(i)), at.Index(i))
		}
		return append(b, ']')
	}
	t := n.GetToken()
	isQuoted := t.Type == token.SingleQuoteType || t.Type == token.DoubleQuoteType
	if v := jsontext.Value(t.Value); !isQuoted && v.Kind() == '0' && v.IsValid() {
		return append(b, v...)
	}
	b, _ = jsontext.AppendQuote(b, d.scalarText(n, at)) // It puts U+FFFD for what is not UTF-8.
	return b
}

func (d *decoder) appendObject(b []byte, n ast.Node, at Place) []byte {
	var keys []string
	values := map[string][]byte{}
	d.eachPair(n, at, func(key string, value ast.Node, at Place) {
		if values[key] == nil { // A key may overrule one from a `<<`.
			keys = append(keys, key)
		}
		values[key] = d.appendJSON(nil, d.resolve(value, at), at)
	})
	b = append(b, '{')
	for i, key := range keys {
		if i > 0 {
			b = append(b, ',')
		}
		b, _ = jsontext.AppendQuote(b, key)
		b = append(append(b, ':'), values[key]...)
	}
	return append(b, '}')
}
