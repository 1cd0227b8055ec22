package event_test

import (
	"bytes"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"hotpath/internal/events/event"
)

type object = map[string]any

var (
	token     = regexp.MustCompile(`(?s)"(?:[^"\\]|\\.)*"|NaN|-?Infinity|[\[\]{}]`)
	anyToken  = regexp.MustCompile(`(?s)"(?:[^"\\]|\\.)*"|[\w.+-]+|.`)
	capital   = regexp.MustCompile(`[A-Z]`)
	generated = regexp.MustCompile(`^[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[0-9a-f]{4}-[0-9a-f]{12}$`)
)

func decode(text []byte) (v any, ok bool) {
	d := json.NewDecoder(bytes.NewReader(text))
	d.UseNumber()
	ok = json.Valid(text) && d.Decode(&v) == nil
	return v, ok
}

func depth(text []byte) (deepest int) {
	open := 0
	for _, t := range token.FindAll(text, -1) {
		switch t[0] {
		case '[', '{':
			open++
		case ']', '}':
			open--
		}
		deepest = max(deepest, open)
	}
	return deepest
}

// withCommasMended writes anew the commas of the arrays that are members of the outermost object.
func withCommasMended(text []byte) (mended []byte) {
	var open []byte
	var last byte
	for _, t := range anyToken.FindAll(text, -1) {
		inBatch := string(open) == "{["
		switch {
		case t[0] <= ' ':
			mended = append(mended, t...)
			continue
		case inBatch && t[0] == ',':
			continue
		case inBatch && t[0] != ']' && last != '[':
			mended = append(mended, ',')
		}
		switch t[0] {
		case '{', '[':
			open = append(open, t[0])
		case '}', ']':
			open = open[:max(0, len(open)-1)]
		}
		mended, last = append(mended, t...), t[0]
	}
	return mended
}

func text(v any) string {
	if n, ok := v.(json.Number); ok {
		return string(n)
	}
	s, _ := v.(string)
	return s
}

// reference applies the rules to a decoded event in the plainest way, all but that for timestamp,
// which has its own tests. It returns nil for an invalid event.
func reference(item any, envelope object, routeType string, direct bool) object {
	e, ok := item.(object)
	if !ok {
		return nil
	}
	switch {
	case e["type"] != nil && e["type"] != "":
		e["type"] = capital.ReplaceAllStringFunc(text(e["type"]), strings.ToLower)
	case routeType != "":
		e["type"] = routeType
	case envelope == nil && text(e["event"]) != "":
		e["type"] = "track"
	}
	if !slices.Contains(event.Types, text(e["type"])) || text(e["userId"])+text(e["anonymousId"]) == "" || e["type"] == "track" && text(e["event"]) == "" {
		return nil
	}
	for _, id := range []string{"messageId", "userId", "anonymousId", "groupId", "previousId"} {
		if n, ok := e[id].(json.Number); ok {
			e[id] = string(n)
		}
	}
	if e["timestamp"] != nil {
		e["originalTimestamp"] = e["timestamp"]
	} else if e["originalTimestamp"] == nil {
		delete(e, "originalTimestamp")
	}
	if envelope["sentAt"] != nil {
		e["sentAt"] = envelope["sentAt"]
	}
	fill := func(group, key string, v any) {
		if e[group] == nil {
			e[group] = object{}
		}
		if own, ok := e[group].(object); ok {
			if _, has := own[key]; !has {
				own[key] = v
			}
		}
	}
	for _, group := range []string{"context", "integrations"} {
		defaults, _ := envelope[group].(object)
		for key, v := range defaults {
			fill(group, key, v)
		}
	}
	if context, _ := e["context"].(object); direct || context["direct"] == true {
		fill("context", "ip", "203.0.113.9")
		fill("context", "userAgent", "Browser/1")
	}
	delete(e, "writeKey")
	delete(e, "timestamp")
	e["receivedAt"], e["sourceName"] = "2026-03-01T12:00:00.000Z", "web"
	return e
}

func FuzzParserAgreesWithAPlainReference(f *testing.F) {
	for _, body := range []string{
		`{"userId":"u","event":"E"}`,
		"\ufeff { \"userId\" : 4.20e+1 ,\r\n\"event\":\"a b\", \"n\" : [ NaN , -Infinity, {\"NaN\":Infinity} ] }\n",
		`{"type":"PAGE","anonymousId":"a","messageId":7,"timestamp":1577934245,"originalTimestamp":"x","writeKey":"k"}`,
		`{"us\u0065rId":"u","userId":"v","event":"\ud83d\ud83d\ude00\udc00","p":{"a":1,"\u0061":2,"a":{"b":1,"b":[]}}}`,
		`{"context":{"a":1,"direct":true},"integrations":{"All":false},"sentAt":"2020-01-01","batch":[{"type":"alias","userId":"u","previousId":9,"context":{"a":2,"ip":null}},3,{"type":"group","userId":"u","context":"x","integrations":null,"sentAt":1}]}`,
		`{"batch":[{"type":"page","userId":"first"}],"batch":[{"type":"page","userId":"last"}]}`,
		`{"batch":[,{"type":"page","userId":"u"} {"type":"page","userId":"v"},,12,]}`,
		`{"batch":[{"a": NaN}],"batch":null,"userId":"u","event":"E"}`,
		`{"userId":"u","event":"E","messageId":{"a":"\""},"context":{},"receivedAt":1,"sourceName":2}`,
		`{"userId":"u","event":"E","x":01}`, `{"userId":"u","event":"E",}`, `{"userId":"u","event":"\x"}`, `{"a":-}`, `{"a":1.}`, `[]`, `{}{}`, `{"batch":{}}`, ``,
		"{\"userId\":\"u\",\"event\":\"\xff\"}", "{\"userId\":\"u\",\"event\":\"a\tb\"}",
	} {
		f.Add([]byte(body), true, false)
		f.Add([]byte(body), false, true)
	}
	f.Fuzz(func(t *testing.T, body []byte, batchRoute, direct bool) {
		a := arrival()
		a.Direct = direct
		if !batchRoute {
			a.Type = "screen"
		}
		events, rejected, err := parse(body, batchRoute, a)
		for _, e := range events {
			requireStrict(t, e.Line)
		}
		if !utf8.Valid(body) || depth(body) > event.MaxDepth || bytes.Contains(body, []byte("device")) {
			return // The reference can say nothing about these, beyond what is checked above.
		}

		finite := token.ReplaceAllFunc(bytes.TrimPrefix(body, []byte("\ufeff")), func(t []byte) []byte {
			if t[0] == 'N' || t[0] == 'I' || t[0] == '-' {
				return []byte("null")
			}
			return t
		})
		top, ok := decode(finite)
		if !ok && err == nil && batchRoute {
			top, ok = decode(withCommasMended(finite))
		}
		items, envelope := []any{top}, object(nil)
		if fields, isObject := top.(object); isObject && batchRoute {
			batch, has := fields["batch"]
			if list, isList := batch.([]any); isList {
				items, envelope = list, fields
			} else if has && fields["type"] == nil && fields["event"] == nil {
				ok = false
			}
		}
		require.Equal(t, ok, err == nil, "error: %v", err)
		if !ok {
			return
		}
		require.Len(t, items, len(events)+len(rejected))
		for i, item := range items {
			want := reference(item, envelope, a.Type, direct)
			if want == nil {
				require.NotEmpty(t, rejected)
				require.Equal(t, i, rejected[0].Index)
				rejected = rejected[1:]
				continue
			}
			require.NotEmpty(t, events)
			decoded, _ := decode(events[0].Line)
			got := decoded.(object)
			id, isText := want["messageId"].(string)
			require.Equal(t, id, string(events[0].ID))
			if want["messageId"] == nil || isText && id == "" {
				require.Regexp(t, generated, got["messageId"])
				want["messageId"] = got["messageId"]
			} else if !isText {
				got["messageId"], _ = decode([]byte(got["messageId"].(string)))
			}
			delete(got, "timestamp")
			require.Equal(t, want, got)
			events = events[1:]
		}
	})
}
