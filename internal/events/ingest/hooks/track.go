package hooks

import (
	"bytes"
	"cmp"
	"errors"
	"net/url"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"hotpath/internal/events/event"
	"hotpath/internal/platform/jsonpath"
	"hotpath/internal/platform/rawjson"
	"hotpath/internal/platform/route"
)

// Track returns the event for a verified request, as an SDK would send it.
func (h *Receiver) Track(r *route.Request, body []byte) ([]byte, error) {
	properties, err := propertiesOf(body)
	if err != nil {
		return nil, err
	}
	l := h.label(r, properties)
	track := struct {
		Event       string            `json:"event"`
		MessageID   string            `json:"messageId,omitzero"`
		Timestamp   string            `json:"timestamp,omitzero"`
		UserID      string            `json:"userId,omitzero"`
		AnonymousID string            `json:"anonymousId,omitzero"`
		Context     map[string]string `json:"context,omitzero"`
	}{
		Event:     cmp.Or(find(h.event, properties, 0), l.name, h.source),
		MessageID: cmp.Or(find(h.messageID, properties, 0), l.id),
		Timestamp: cmp.Or(find(h.timestamp, properties, 0), l.time),
		UserID:    find(h.userID, properties, 0),
	}
	if track.UserID == "" {
		track.AnonymousID = "anonymous"
	}
	if l.shop != "" {
		track.Context = map[string]string{"shop": l.shop}
	}
	head := bytes.TrimSuffix(route.Marshal(track), []byte("}"))
	return slices.Concat(head, []byte(`,"properties":`), properties, []byte("}")), nil
}

// propertiesOf returns the body as one JSON object. It must be that on its own, or a body such as
// `{},"userId":"u1"` would reach outside the properties.
func propertiesOf(body []byte) ([]byte, error) {
	// GitHub's webhooks are forms by default.
	if escaped, isForm := bytes.CutPrefix(body, []byte("payload=")); isForm {
		payload, err := url.QueryUnescape(string(escaped))
		if err != nil {
			return nil, errors.New("the body is a form whose payload is not escaped as a URL's query is")
		}
		body = []byte(payload)
	}
	body = bytes.TrimSpace(bytes.TrimPrefix(body, []byte("\ufeff")))
	if !jsontext.Value(body).IsValid(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)) {
		return nil, errors.New("the body is not valid JSON; have the sender use the JSON format")
	}
	if body[0] != '{' {
		return slices.Concat([]byte(`{"body":`), body, []byte("}")), nil
	}
	return body, nil
}

// textOf is what a string says, or a number's digits. For any other value it is "".
func textOf(value []byte) string {
	switch jsontext.Value(value).Kind() {
	case '"':
		return string(rawjson.Text(value))
	case '0':
		return string(value)
	}
	return ""
}

// member returns the text of the first of those keys that has any.
func member(object []byte, keys ...string) string {
	for _, wanted := range keys {
		for key, value := range rawjson.Members(object) {
			if string(rawjson.Text(key)) == wanted && textOf(value) != "" {
				return textOf(value)
			}
		}
	}
	return ""
}

// find returns the text of the first value that a path selects, or "".
func find(path *jsonpath.State, value []byte, depth int) string {
	switch {
	case path == nil || depth > event.MaxDepth:
	case len(path.Selected) > 0 && textOf(value) != "":
		return textOf(value)
	case value[0] == '{':
		for key, inner := range rawjson.Members(value) {
			if text := find(path.Key(rawjson.Text(key)), inner, depth+1); text != "" {
				return text
			}
		}
	case value[0] == '[':
		for i, inner := range rawjson.Elements(value) {
			if text := find(path.Index(i), inner, depth+1); text != "" {
				return text
			}
		}
	}
	return ""
}
