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

func TestTheBrowserIsToldThePathThatItCameBy(t *testing.T) {
	for _, c := range []struct{ publicURL, prefix, want string }{
		{"", "", "http://events.example/v1"},
		{"", "/", "http://events.example/v1"},
		{"", "/t/", "http://events.example/t/v1"},
		{"", "/a, b", "http://events.example/a/b/v1"},
		{"", "@evil.example", "http://events.example/@evil.example/v1"},
		{"", `/"<b>?`, "http://events.example/v1"},
		{"HTTPS://shop.example:8443/data/", "/t", "https://shop.example:8443/data/v1"},
	} {
		site := browsersdk.Site{Authenticate: func(string) (string, *route.Error) { return "web", nil }}
		require.NoError(t, site.PublicURL.UnmarshalText([]byte(c.publicURL)))
		var w route.Reply
		require.Nil(t, site.SegmentSettings(&w, &route.Request{
			Path: "/projects/k/settings", Fields: []route.Field{{Name: "X-Forwarded-Prefix", Value: c.prefix}}, Client: route.Client{Scheme: "http", Host: "events.example"},
		}))
		told := gjson.GetBytes(w.Body, `integrations.Segment\.io`)
		assert.Equal(t, c.want, told.Get("protocol").Str+"://"+told.Get("apiHost").Str)
	}
	for _, text := range []string{"shop.example/t", "ftp://shop.example", "https://", "https://a:b@shop.example", "https://shop.example/?a"} {
		assert.Error(t, new(browsersdk.PublicURL).UnmarshalText([]byte(text)), text)
	}
}
