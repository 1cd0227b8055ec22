package browsersdk_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"hotpath/internal/events/ingest/browsersdk"
	"hotpath/internal/platform/route"
)

func TestTheBrowserIsToldHTTPSOnAnySignOfIt(t *testing.T) {
	site := browsersdk.Site{Authenticate: func(string) (string, *route.Error) { return "web", nil }}
	for _, c := range []struct{ host, header, value, want string }{
		{"events.example", "Origin", "http://shop.example", "http"},
		{"events.example", "Origin", "https://shop.example", "https"},
		{"localhost:8080", "Origin", "https://shop.example", "http"},
		{"[::1]:8080", "Origin", "https://shop.example", "http"},
		{"localhost:8080", "X-Forwarded-Proto", "HTTPS, http", "https"},
		{"events.example", "X-Forwarded-Proto", "http", "http"},
	} {
		var w route.Reply
		refusal := site.SegmentSettings(&w, &route.Request{
			Path: "/projects/k/settings", Fields: []route.Field{{Name: c.header, Value: c.value}}, Client: route.Client{Scheme: "http", Host: c.host},
		})
		require.Nil(t, refusal)
		assert.Equal(t, c.want, gjson.GetBytes(w.Body, `integrations.Segment\.io.protocol`).Str, c)
	}
}
