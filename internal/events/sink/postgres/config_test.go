package postgres_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"hotpath/internal/app"
	"hotpath/internal/testbed"
)

func TestSettingsAreCheckedWithoutAServer(t *testing.T) {
	const url = `url: "postgres://loader:hunter2@127.0.0.1:1/events`
	for _, c := range []struct{ other, sink, fault string }{
		{"app", url + `"`, ""},
		{"app", url + `", schemas: {web: app, app: web}`, ""},
		{"app", url + `", schemas: {web: app}`, `"web" and "app" would share the schema "app"`},
		{"app", url + `", schemas: {web: one, app: one}`, `would share the schema "one"`},
		{"web-", url + `"`, `would share the schema "web"`},
		{"web-", url + `", filter: {sources: [web]}`, ""},
		{"pg_app", url + `"`, `cannot have the schema "pg_app"`},
		{"app", url + `", schemas: {web: ""}`, "1 to 63 bytes"},
		{"app", url + `", schemas: {wbe: site}`, `"wbe" must be one of`},
		{"app", url + `", max_columns: 1600`, "must be from 10 to 1580"},
		{"app", url + `?keepalives=1&keepalives_idle=30&gssencmode=disable"`, ""},
		{"app", url + `?keepalives_idle=30s"`, "a whole number of at most 65535 for keepalives_idle"},
		{"app", url + `?gssencmode=require"`, "asks with gssencmode for something that only libpq can do"},
		{"app", url + `?oauth_client_secret=hunter2"`, "asks with oauth_client_secret"},
		{"app", url + `?sslmode=maybe"`, "sslmode is invalid"},
		{"app", url + `?sslmode=verify-full&sslrootcert=/absent.pem"`, "/absent.pem"},
		{"app", `url: "postgres://loader:hunter2%zz@127.0.0.1/events"`, "percent-encode"},
		{"app", `url: "postgres://loader:hunter2/x@127.0.0.1/events"`, "postgres://user:password@host"},
		{"app", `url: "postgres://loader:x@hunter2@127.0.0.1/events"`, "percent-encode"},
		{"app", `url: "postgres://loader:12/hunter2@127.0.0.1/events"`, "percent-encode"},
	} {
		settings := fmt.Sprintf("ingest: {sources: [{name: web, write_key: a}, {name: %s, write_key: b}], sinks: [{name: out, %s}]}", c.other, c.sink)
		_, err := app.Load(testbed.WriteFile(t, t.TempDir(), "hotpath.yaml", settings))
		if c.fault == "" {
			assert.NoError(t, err, c.sink)
		} else if assert.ErrorContains(t, err, c.fault, c.sink) {
			assert.NotContains(t, err.Error(), "hunter2")
		}
	}
}
