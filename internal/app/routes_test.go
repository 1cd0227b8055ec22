package app

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/platform/route"
)

func checkRouting(t *testing.T, carved string, patterns ...string) (warnings []string, err error) {
	t.Setenv("HOTPATH_CONFIG", fmt.Sprintf(`
ingest:
fetch: {tokens: [t], stores: [{name: articles, url: "file://a"}]}
live: {documents: [{name: results, url: "file://a"}]}
carve: {listen: "127.0.0.1:0", monolith: "http://127.0.0.1:1", routes: [{name: a, %s}]}`, carved))
	c, err := Load("")
	require.NoError(t, err)
	var mounts []route.Mount
	for _, pattern := range patterns {
		mounts = append(mounts, route.Mount{Pattern: pattern, Handler: http.NotFoundHandler()})
	}
	return c.CheckRouting(mounts)
}

func TestARolloutMustGoToAPathThatIsRouted(t *testing.T) {
	for _, c := range []struct {
		match, to string
		served    bool
	}{
		{"POST /t", "/v1/track", true},
		{"/t", "/v1/track/", true},
		{"POST /t", "/v1/x", false},
		{"GET /t", "/v1/track", false},
		{"POST /t/{type}", "/v1/{type}", true},
		{"POST /t/{type}", "/v1/x", false},
		{"POST /v1/", "/", true},
		{"POST /segment/", "/v1/", true},
		{"POST /segment/", "/v2/", false},
		{"POST /v1/{$}", "/", false},
		{"GET /cdn/{key}", "/v1/projects/{key}/settings", true},
		{"POST /f", "/v1/fetch/articles", true},
		{"POST /f", "/v1/fetch/artcles", false},
		{"GET /r", "/v1/live/results/events", true},
		{"GET /r", "/v1/live/reslts", false},
		{"GET /r/{name}", "/v1/live/{name}", true},
		{"GET /r/{rest...}", "/v1/live/{rest...}", true},
		{"GET /up", "/readyz/mounts", true},
		{"GET /up", "/readyz/other", false},
		{"GET /up", "/ping/x", false},
		{"POST /rpc/{method}", "/", true},
		{"PUT /rpc/{method}", "/", false},
		{"/u/{id}", "/users/{id}/a%20b", true},
		{"/u", "/users/7/a%20b", true},
		{"/u/{id}", "/users/{id}", false},
		{"GET /x/{a}/{b}", "/tree/{a}/{b}", true},
		{"GET /h", "/hosted", true},
		{"GET /hidden", "/v1/live/hidden", false},
	} {
		_, err := checkRouting(t, fmt.Sprintf("match: %q, to: %q, percent: 1", c.match, c.to),
			"POST /rpc/Count", "PUT /users/{id}/a%20b", "/tree/", "GET example.test/hosted", "/v1/live/hidden")
		if c.served {
			assert.NoError(t, err, "%+v", c)
		} else {
			assert.ErrorContains(t, err, "has no handler for", "%+v", c)
		}
	}
}

func TestAShadowOfNothingIsOnlyAWarning(t *testing.T) {
	warnings, err := checkRouting(t, `match: "GET /a/{id}", to: "/v1/x/{id}", shadow: 100`)
	require.NoError(t, err)
	require.Len(t, warnings, 1)
	assert.Contains(t, warnings[0], "has no handler for GET /v1/x/{id}")
}

func TestMountsThatClashAreFoundBeforeTheStart(t *testing.T) {
	_, err := checkRouting(t, "match: /a, to: /a", "/a", "/a")
	assert.ErrorContains(t, err, "cannot mount a handler")
}
