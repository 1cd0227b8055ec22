package compare

import (
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// How much is kept for showing, in bytes.
const (
	shownBody    = 16 << 10
	shownHeader  = 512
	shownHeaders = 64
	shownValue   = 200
)

// A Message is a request's or a reply's headers and body, fit to show.
type Message struct {
	Headers map[string]string `json:"headers"`
	// Body is indented and has its keys sorted if it is JSON, so that two can be read side by side.
	Body      string `json:"body"`
	Truncated bool   `json:"truncated"`
}

// Message returns a message without credentials.
func (x *Redactor) Message(header http.Header, body []byte) Message {
	m := x.wholeMessage(header, body)
	m.Truncated = m.Truncated || len(m.Body) > shownBody
	m.Body = clip(m.Body, shownBody)
	return m
}

func (x *Redactor) wholeMessage(header http.Header, body []byte) Message {
	m := Message{Headers: map[string]string{}}
	for name, values := range header {
		switch {
		case len(m.Headers) == shownHeaders:
			m.Truncated = true
		case x.isSecret(name):
			m.Headers[name] = redacted
		default:
			m.Headers[name] = clip(x.Text(strings.Join(values, ", ")), shownHeader)
		}
	}
	if v, ok := parseJSON(body); ok {
		m.Body = x.encode(v, jsontext.Multiline(true), jsontext.WithIndent("  "))
	} else if isReadable(header, body) {
		m.Body = x.Text(string(body))
	} else if len(body) > 0 {
		m.Body = describeBinary(body)
	}
	return m
}

// isReadable is false for binary data, and for formats that keep names apart from their values, so
// that the credentials in them cannot be found.
func isReadable(header http.Header, body []byte) bool {
	contentType := strings.ToLower(header.Get("Content-Type"))
	return utf8.Valid(body) && !slices.ContainsFunc([]string{"multipart/", "proto", "grpc", "octet-stream"}, func(s string) bool { return strings.Contains(contentType, s) })
}

func (x *Redactor) encode(v any, options ...json.Options) string {
	encoded, _ := json.Marshal(x.json(v), append(options, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))...) // It was JSON before.
	return string(encoded)
}

// Line returns a URL or a path without credentials, and of bounded length.
func (x *Redactor) Line(s string) string { return clip(x.Text(s), shownHeader) }

// Values returns both sides of a difference without credentials. Long ones are cut to where they part.
func (x *Redactor) Values(d Difference) (left, right string) {
	show := func(v any) string {
		switch s, isText := v.(text); {
		case v == absent{}:
			return "(absent)"
		case slices.ContainsFunc(d.names, x.isSecret):
			return redacted
		case isText:
			return x.Text(string(s))
		}
		return x.encode(v)
	}
	left, right = nearDifference(show(d.left), show(d.right), shownValue)
	return clip(left, shownValue), clip(right, shownValue)
}

// nearDifference drops most of what two texts start with alike, if either is longer than length.
func nearDifference(left, right string, length int) (string, string) {
	same := 0
	for same < min(len(left), len(right)) && left[same] == right[same] {
		same++
	}
	if skip := same - length/4; skip > 0 && max(len(left), len(right)) > length {
		left, right = "…"+left[skip:], "…"+right[skip:]
	}
	return left, right
}

// clip returns a copy, so that what is kept does not hold on to a whole body.
func clip(s string, limit int) string {
	if len(s) > limit {
		s = s[:limit] + "…"
	}
	return strings.Clone(strings.ToValidUTF8(s, ""))
}
