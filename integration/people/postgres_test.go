//go:build integration

package people

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"hotpath/internal/testbed"
)

func TestPostgresViewsSeeColumnsThatComeLater(t *testing.T) {
	t.Parallel()
	warehouse := testbed.StartPostgres(t).NewDatabase(t)
	h := testbed.NewHotpath(t, `ingest: {sinks: [{name: db, url: "`+warehouse.URL+`"}]}`)
	store := func(events ...string) {
		h.Start().Send(events...)
		h.Stop()
		h.CLI("drain").Output(t)
	}
	status, output := h.CLI("sql", "--people").Run(t)
	assert.Equal(t, 1, status)
	assert.Contains(t, output, "none of the sink's tables yet")

	store(`{"type":"page","anonymousId":"early"}`)
	warehouse.Query(`CREATE SCHEMA trial; CREATE TABLE trial.pages AS TABLE "default".pages`)
	warehouse.Query(h.CLI("sql", "--people").Output(t))
	store(`{"type":"page","anonymousId":"crawler","context":{"bot":true}}`,
		`{"type":"track","event":"Seen","anonymousId":"late","context":{"bot":false,"campaign":{"name":"winter"}}}`)
	const sessions, want = "SELECT person_id, events, campaign_name FROM sessions ORDER BY 1", "early|1|\nlate|1|winter"
	assert.Equal(t, want, warehouse.Text(sessions))
	warehouse.Query(h.CLI("sql", "--people").Output(t))
	assert.Equal(t, want, warehouse.Text(sessions), "after the views were made again")
}
