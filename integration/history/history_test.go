//go:build integration

// Package history tests `hotpath import` and `hotpath compact` on real servers.
package history

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"hotpath/internal/testbed"
)

// history is events over some hours from 2021-06-01, of which every other has no id.
func history(events, hours int) string {
	var text strings.Builder
	for i := range events {
		received := time.Date(2021, 6, 1, i%hours, 0, 0, 0, time.UTC).Format(time.RFC3339)
		id := fmt.Sprint("m", i)
		if i%2 == 1 {
			id = ""
		}
		fmt.Fprintf(&text, `{"type":"track","event":"Paid","userId":"u","messageId":%q,"receivedAt":%q}`+"\n", id, received)
	}
	return text.String()
}

// importInPartAndTwice imports 600 events in runs that overlap, and whose batches differ.
func importInPartAndTwice(t *testing.T, url string) {
	h := testbed.NewHotpath(t, `ingest: {sources: [{name: web, write_key: k}], sinks: [{name: warehouse, url: "`+url+`"}]}`)
	testbed.WriteFile(t, h.Command.Dir, "in", history(600, 3))
	h.CLI("import", "--sink", "warehouse", "--until", "2021-06-01T01:00:00Z", "in").Output(t)
	for _, summary := range []string{"delivered 400 events; 200 duplicates left out", "delivered 0 events; 600 duplicates left out"} {
		assert.Contains(t, h.CLI("import", "--sink", "warehouse", "in").Output(t), summary)
	}
}

func TestImportingAgainAddsNothingToPostgres(t *testing.T) {
	t.Parallel()
	db := testbed.StartPostgres(t, "synchronous_commit=off").NewDatabase(t)
	importInPartAndTwice(t, db.URL)
	for _, table := range []string{"web.tracks", "web.paid"} {
		assert.Equal(t, [][]string{{"600", "2021-06-01 02:00:00"}}, db.Query("SELECT count(*), max(received_at) AT TIME ZONE 'UTC' FROM "+table))
	}
}

func TestImportingAgainAddsNothingToClickHouse(t *testing.T) {
	t.Parallel()
	server := testbed.StartChdb(t)
	database := server.NewDatabase(t)
	importInPartAndTwice(t, server.URL(database))
	// Without FINAL, so that no merge can hide a second copy.
	assert.Equal(t, "600\t2021-06-01 02:00:00.000", server.Text(t, "SELECT count(), max(receivedAt) FROM "+database+".events"))
}
