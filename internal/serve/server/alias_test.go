package server

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"hotpath/internal/platform/route"
)

func TestAnAliasYieldsToAMount(t *testing.T) {
	routes := []route.Route{{Path: "/v1/page"}, {Path: "/page", Alias: true}, {Path: "/projects/*", Alias: true}}
	for pattern, want := range map[string][]string{
		"POST /count":            {"/v1/page", "/page", "/projects/*"},
		"GET /{$}":               {"/v1/page", "/page", "/projects/*"},
		"PUT shop.example/page/": {"/v1/page", "/projects/*"},
		"GET /projects/{id}":     {"/v1/page", "/page"},
		"/{team}/members":        {"/v1/page", "/page"},
		"/":                      {"/v1/page"},
	} {
		var kept []string
		for _, r := range yieldToMounts(routes, []route.Mount{{Pattern: pattern}}) {
			kept = append(kept, r.Path)
		}
		assert.Equal(t, want, kept, pattern)
	}
}
