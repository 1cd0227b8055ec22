package webhook

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"hotpath/internal/events/step"
	"hotpath/internal/platform/jsonpath"
	"hotpath/internal/platform/rawjson"
)

// A template appends the JSON that it makes of an event. It appends nothing if it is one placeholder,
// and the event has no such value. The result is built from values and never parsed again, so nothing
// in an event can become structure or another placeholder.
type template func(b []byte, e *step.Event) []byte

var placeholder = regexp.MustCompile(`\{\{(.*?)\}\}`)

// A compiler makes templates of JSON.
type compiler struct {
	// escape is applied to an event's text.
	escape func(string) string
}

func (c compiler) compile(json string) (template, error) {
	switch {
	case !strings.Contains(json, "{{"): // Only text can have that in valid JSON.
		return func(b []byte, _ *step.Event) []byte { return append(b, json...) }, nil
	case json[0] == '"':
		return c.compileText(rawjson.Text(json))
	}
	return c.compileContainer(json)
}

// compileContainer leaves out a member that has no value, and puts null for such an element.
func (c compiler) compileContainer(json string) (template, error) {
	var keys []string
	var values []template
	for at := 1; at < len(json)-1; {
		key := ""
		if json[0] == '{' {
			key = json[at : rawjson.ValueEnd(json, at)+len(":")]
		}
		start := at + len(key)
		end := rawjson.ValueEnd(json, start)
		if strings.Contains(key, "{{") {
			return nil, fmt.Errorf("the key %s has a placeholder, which only a value may", key[:len(key)-1])
		}
		value, err := c.compile(json[start:end])
		if err != nil {
			return nil, err
		}
		keys, values, at = append(keys, key), append(values, value), end+len(",")
	}
	return func(b []byte, e *step.Event) []byte {
		b = append(b, json[0])
		for i, key := range keys {
			before := len(b)
			b = values[i](append(b, key...), e)
			switch {
			case len(b) > before+len(key):
				b = append(b, ',')
			case key == "":
				b = append(b, "null,"...)
			default:
				b = b[:before]
			}
		}
		return append(bytes.TrimSuffix(b, []byte(",")), json[len(json)-1])
	}, nil
}

func (c compiler) compileText(text string) (template, error) {
	literals := placeholder.Split(text, -1)
	if strings.Contains(strings.Join(literals, " "), "{{") {
		return nil, errors.New("has a {{ that no }} closes")
	}
	var values []template
	for _, match := range placeholder.FindAllStringSubmatch(text, -1) {
		value, err := compilePlaceholder(match[1])
		if err != nil {
			return nil, err
		}
		values = append(values, value)
	}
	if len(values) == 1 && literals[0]+literals[1] == "" {
		return func(b []byte, e *step.Event) []byte {
			value := values[0](nil, e)
			if !bytes.HasPrefix(value, []byte(`"`)) {
				return append(b, value...)
			}
			b, _ = jsontext.AppendQuote(b, c.escape(string(textOf(value))))
			return b
		}, nil
	}
	return func(b []byte, e *step.Event) []byte {
		text := []byte(literals[0])
		for i, value := range values {
			text = append(text, c.escape(string(textOf(value(nil, e))))...)
			text = append(text, literals[i+1]...)
		}
		b, _ = jsontext.AppendQuote(b, text) // Settings and events are UTF-8.
		return b
	}, nil
}

// textOf is what a string says, nothing for null, and the JSON of any other value.
func textOf(json []byte) []byte {
	switch {
	case len(json) == 0 || json[0] == 'n':
		return nil
	case json[0] == '"':
		return rawjson.Text(json)
	}
	return json
}

func compilePlaceholder(inside string) (template, error) {
	pathText, function, hasFunction := strings.Cut(inside, "|")
	pathText = strings.TrimSpace(pathText)
	var path jsonpath.Path
	if !strings.HasPrefix(pathText, "$") || path.UnmarshalText([]byte(pathText)) != nil {
		return nil, fmt.Errorf("{{%s}} must have a path, such as {{$.properties.revenue}}", inside)
	}
	if hasFunction && strings.TrimSpace(function) != "sha256" {
		return nil, fmt.Errorf("{{%s}} has an unknown function; there is only sha256", inside)
	}
	paths, err := jsonpath.Compile([]jsonpath.Path{path})
	appendValue := func(b, value []byte) []byte { return append(b, value...) }
	if hasFunction {
		appendValue = appendHash
	}
	isList := strings.Contains(pathText, "*") || strings.Contains(pathText, "..")
	return func(b []byte, e *step.Event) []byte {
		var found [][]byte
		e.Find(paths, func(f step.Field, _ []int) bool {
			if value := appendValue(nil, e.Value(f)); len(value) > 0 {
				found = append(found, value)
			}
			return false
		})
		if isList {
			return fmt.Appendf(b, "[%s]", bytes.Join(found, []byte(",")))
		}
		return append(b, bytes.Join(found, nil)...)
	}, err
}

// appendHash hashes as advertisers expect. Empty text has no hash, which all who lack a value would share.
func appendHash(b, value []byte) []byte {
	text := bytes.ToLower(bytes.TrimSpace(textOf(value)))
	if len(text) == 0 {
		return b
	}
	return fmt.Appendf(b, `"%x"`, sha256.Sum256(text))
}
