package ingest

import (
	"cmp"
	"encoding/base64"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"hotpath/internal/events/event"
	"hotpath/internal/platform/route"
)

// transparentGIF is one pixel.
var transparentGIF = []byte("GIF89a\x01\x00\x01\x00\x80\x00\x00\x00\x00\x00\xff\xff\xff!\xf9\x04\x01\x00\x00\x00\x00,\x00\x00\x00\x00\x01\x00\x01\x00\x00\x02\x02D\x01\x00;")

// pixelEndpoint takes an event from the query.
func pixelEndpoint(eventType string) *endpoint {
	return &endpoint{eventType: eventType, direct: true, read: (*submission).readQuery, reply: replyWithPixel}
}

// replyWithPixel always sends an image, so a refusal's message goes in a header.
func replyWithPixel(w *route.Reply, taken receipt, refusal *route.Error) {
	taken.discard()
	if refusal != nil {
		w.Status = refusal.Status
		w.Add("X-Hotpath-Error", strconv.QuoteToASCII(refusal.Message))
		w.AddRetryAfter(refusal)
	}
	w.Add("Content-Type", "image/gif")
	w.Add("Cache-Control", "no-store")
	w.Body = transparentGIF
}

// parseQuery allows the bare semicolons that links in emails have, for which ParseQuery drops the pair.
func parseQuery(query string) (url.Values, error) {
	return url.ParseQuery(strings.ReplaceAll(query, ";", "%3B"))
}

// readQuery leaves a pixel's event in sub.body. With a 400 it leaves the query as it came.
func (sub *submission) readQuery(r *route.Request) *route.Error {
	body, refusal := pixelBody(r.Query)
	if refusal != nil {
		body = []byte(r.Query)
	}
	return cmp.Or(sub.replaceBody(body), refusal)
}

// toStandardBase64 reads either alphabet, and the space that an unescaped + turns into.
var toStandardBase64 = strings.NewReplacer("-", "+", "_", "/", " ", "+", "=", "")

func pixelBody(rawQuery string) ([]byte, *route.Error) {
	query, err := parseQuery(rawQuery)
	if err != nil {
		return nil, invalidBody("the query is malformed: %v", err)
	}
	if query.Has("data") {
		body, err := base64.RawStdEncoding.DecodeString(toStandardBase64.Replace(query.Get("data")))
		if err != nil {
			return nil, invalidBody("the data parameter is not base64: %v", err)
		}
		return body, nil
	}
	root := map[string]any{}
	for _, name := range slices.Sorted(maps.Keys(query)) {
		value := query[name][len(query[name])-1]
		if !utf8.ValidString(name) || !utf8.ValidString(value) {
			return nil, invalidBody("the parameter %.60q is not valid UTF-8", name)
		}
		object, key := root, name
		// One level beyond the limit is enough for the event to be refused.
		for range event.MaxDepth {
			group, rest, dotted := strings.Cut(key, ".")
			if dotted && object[group] == nil {
				object[group] = map[string]any{}
			}
			inner, isObject := object[group].(map[string]any)
			if !dotted || !isObject { // Beside a=1, the name a.b stays whole.
				break
			}
			object, key = inner, rest
		}
		object[key] = value
	}
	return route.Marshal(root), nil
}
