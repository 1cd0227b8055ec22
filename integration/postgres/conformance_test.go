//go:build integration

package postgres

import (
	"fmt"
	"strings"
	"testing"

	"hotpath/internal/events/sink"
	"hotpath/internal/events/sink/sinktest"
	"hotpath/internal/testbed"
)

func conforms(w *warehouse) { w.runSuite(w.server.Address) }

func worksThroughPgBouncer(w *warehouse) {
	address := w.server.StartPgBouncer(w.T)
	w.Run("conformance", func(t *testing.T) { newWarehouse(t, w.server).runSuite(address) })
	w.race(testbed.PostgresURL("postgres", address, w.Name))
}

func (w *warehouse) runSuite(address string) {
	gate := sinktest.NewGate(w.T).To(address)
	url := testbed.PostgresURL("postgres", gate.Addr().String(), w.Name)
	w.nameSource(false)
	w.Conn() // which outlives each part of the suite
	sinktest.Run(w.T, sinktest.Kind{Columns: true, Once: true, Keyed: true, Refuses: true, New: func(_ *testing.T, small bool) sinktest.Destination {
		w.Query("DROP SCHEMA IF EXISTS web CASCADE")
		if small {
			w.send(testbed.Track("u1", "first"))
			w.Query(fmt.Sprintf("TRUNCATE web.tracks, web.signed_up; ALTER TABLE web.tracks ADD CHECK (length(_extra::text) < %d)", sinktest.SizeLimit))
		}
		return sinktest.Destination{
			Open:     func() (sink.Sink, error) { return w.open(url).Sink, nil },
			Received: w.suiteEvents,
			Outage:   gate,
		}
	}})
}

// suiteEvents puts the suite's events together again.
func (w *warehouse) suiteEvents() (lines []string) {
	const sql = `SELECT coalesce(_extra, '{}') || jsonb_strip_nulls(jsonb_build_object(
		%s, 'messageId', id, 'userId', user_id, 'anonymousId', anonymous_id, 'sourceName', 'web',
		'timestamp', to_char(timestamp, 'YYYY-MM-DD"T"HH24:MI:SS.MS"Z"'),
		'receivedAt', to_char(received_at, 'YYYY-MM-DD"T"HH24:MI:SS.MS"Z"'))) FROM web.%s`
	if len(w.tablesOf("web")) == 0 {
		return nil
	}
	w.expect("(TABLE web.tracks EXCEPT ALL TABLE web.signed_up) UNION ALL (TABLE web.signed_up EXCEPT ALL TABLE web.tracks)")
	tracks := fmt.Sprintf(sql, "'type', 'track', 'event', event_text", "tracks")
	pages := fmt.Sprintf(sql, "'type', 'page'", "pages")
	for line := range strings.Lines(w.Text(tracks + " UNION ALL " + pages)) {
		lines = append(lines, strings.TrimSuffix(line, "\n"))
	}
	return lines
}
