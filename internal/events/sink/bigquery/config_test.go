package bigquery_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"hotpath/internal/app"
	"hotpath/internal/testbed"
)

func TestSettingsAreCheckedWithoutAServer(t *testing.T) {
	const url = `url: "bigquery://my-project"`
	for _, c := range []struct{ ingest, sink, fault string }{
		{"", url + `, location: europe-west1, schemas: {web: Site_1}, roll_age: 1m, max_daily_loads: 50000`, ""},
		{"", `url: "bigquery://my-project/web"`, "must look like bigquery://my-project"},
		{"", url + `, location: "E'U"`, "one of BigQuery's"},
		{"", url + `, schemas: {web: my-site}`, "ASCII letters, digits and underscores"},
		{"", url + `, schemas: {web: app}`, `would share the schema "app"`},
		{"", url + `, max_daily_loads: 100001`, "must be from 100 to 100000"},
		{"", url + `, endpoint: localhost`, "https://host/path"},
		{"ack: sinks,", url, "required: false"},
		{"ack: sinks,", url + ", required: false, max_backlog: 1MiB", ""},
	} {
		const format = "ingest: {%s sources: [{name: web, write_key: a}, {name: app, write_key: b}], sinks: [{name: files, url: \"file://events\"}, {name: out, %s}]}"
		_, err := app.Load(testbed.WriteFile(t, t.TempDir(), "hotpath.yaml", fmt.Sprintf(format, c.ingest, c.sink)))
		if c.fault == "" {
			assert.NoError(t, err, c.sink)
		} else {
			assert.ErrorContains(t, err, c.fault, c.sink)
		}
	}
}
