package carve

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestABadSettingIsNamedWithItsCause(t *testing.T) {
	const monolith = "monolith: http://127.0.0.1:3000\n"
	with := func(fields string) string { return monolith + oneRoute("match: /a, to: /a, "+fields) }
	for settings, want := range map[string]string{
		"routes: []":                      "monolith: is required",
		"monolith: localhost:3000":        "must start with one of http://",
		"monolith: http://h/app":          "must have no path",
		"monolith: http://u:hush@h":       "must have no user",
		"monolith: []":                    "monolith: is required",
		"monolith: [http://a, b]":         "monolith[1]: \"b\" must start with",
		"monolith: [http://a, http://a/]": "listed twice",
		monolith + "health: healthz":      "must be a path on the monolith",
		monolith + "keep_alive: true":     "must be one of",

		monolith + oneRoute("to: /a"):                                                   "match: is required",
		monolith + oneRoute("match: /a"):                                                "to: is required",
		monolith + oneRoute("match: Count, to: /a"):                                     "missing /",
		monolith + oneRoute("match: post /a, to: /a"):                                   "capitals",
		monolith + oneRoute("match: /a, to: Count"):                                     "must start with",
		monolith + oneRoute(`match: /a, to: "/a?key=hush"`):                             "no query",
		monolith + oneRoute(`match: /a, to: "/{id}"`):                                   "{id}, which match lacks",
		monolith + oneRoute("match: POST /a, to: /a, shadow: 1"):                        "repeatable: true",
		monolith + "routes: [{name: a, match: /a, to: /}, {name: b, match: /a, to: /}]": `clashes with "/a" of the route "a"`,
		monolith + "routes: [{name: a, match: /a, to: /}, {name: a, match: /b, to: /}]": "used twice",

		monolith + oneRoute("match: /a, to: [http://a/x, http://b/y]"): "must have the same path",
		monolith + oneRoute("match: /a, to: [/a, http://b/a]"):         "must start with",

		with("health: /up"):                  "this one is in this process",
		with("percent: 101"):                 "percent: 101 must be from 0 to 100",
		with("shadow: NaN"):                  "shadow: NaN must be",
		with("auth: http://h/auth"):          "must be a path on the monolith",
		with("auth_headers: [X-User]"):       "auth must be set",
		with("sticky: {header: X User}"):     "not the name of a header",
		with(`compare: {masks: ["("]}`):      "must be a regular expression",
		with(`compare: {masks: [null]}`):     "must be a regular expression",
		with(`compare: {ignore: ["a[x]"]}`):  "must be a path",
		with(`compare: {unordered: [null]}`): "must be a path",
		with(`compare: {tolerance: -1}`):     "tolerance: -1 must be",
	} {
		_, err := load(settings)
		if assert.ErrorContains(t, err, want, settings) {
			assert.NotContains(t, err.Error(), "hush")
		}
	}
}
