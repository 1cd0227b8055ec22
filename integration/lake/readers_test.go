//go:build integration

package lake

import (
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/events/sink/sinktest"
	"hotpath/internal/events/table"
	"hotpath/internal/testbed"
)

func TestEveryReaderFindsEveryValueOfHostileEvents(t *testing.T) {
	t.Parallel()
	chdb := testbed.StartChdb(t)
	database := chdb.NewDatabase(t)
	h := testbed.NewHotpath(t, withSinks(jsonLinesSink, parquetSink, clickHouseSink(chdb.URL(database))))
	deliverAll(t, h, slices.Concat(sinktest.Hostile(1, 600), driftEvents(t), []string{
		`{"type":"page","messageId":"year-1","userId":"","anonymousId":"a","timestamp":"0001-01-01T00:00:00.001Z"}`,
		`{"type":"page","messageId":"year-9999","userId":null,"anonymousId":"a","USERID":"u","timestamp":"9999-12-31T23:59:59.999Z"}`,
		`{"type":"page","messageId":"year-1969","userId":"a\u0000\r\\b","timestamp":"1969-12-31T23:59:59.999Z"}`,
	}))
	stored := testbed.ArchiveLines(t, filepath.Join(h.Command.Dir, "jsonl"))
	require.Len(t, stored, 608)

	parquet := onDuckDB(t, h, "parquet")
	for _, r := range []reader{parquet, onClickHouse(t, chdb, h, "parquet"), onTable(chdb, database)} {
		t.Run(r.name, func(t *testing.T) { requireSameEvents(t, stored, eventsOf(r.rows(t, table.Width))) })
	}
	t.Run("pyarrow", func(t *testing.T) {
		python := testbed.Path(".tools/venv/bin/python")
		rows := testbed.Command{Args: []string{python, "testdata/read_parquet.py", filepath.Join(h.Command.Dir, "parquet")}}.Output(t)
		requireSameEvents(t, stored, eventsOf(rows))
	})
	t.Run("DuckDB gives JSON Lines the same text and times", func(t *testing.T) {
		requireSameEvents(t, eventsOf(parquet.rows(t, table.Properties)), eventsOf(onDuckDB(t, h, "jsonl").rows(t, table.Properties)))
	})
	t.Run("ClickHouse gives JSON Lines the same ids, times and context", func(t *testing.T) {
		const sql = "SELECT messageId, type, event, userId, anonymousId, timestamp, receivedAt, context FROM events ORDER BY messageId"
		assert.Equal(t, onClickHouse(t, chdb, h, "parquet").query(t, sql), onClickHouse(t, chdb, h, "jsonl").query(t, sql))
	})
}

func TestDriftingTypesGiveTheRightSumInEveryReader(t *testing.T) {
	t.Parallel()
	chdb := testbed.StartChdb(t)
	database := chdb.NewDatabase(t)
	h := testbed.NewHotpath(t, withSinks(jsonLinesSink, parquetSink, clickHouseSink(chdb.URL(database)))).Start()
	h.Send(driftEvents(t)...)
	for _, sink := range []string{"parquet", "clickhouse"} {
		h.WaitFor("the mistyped userID to be counted", func() bool { return h.Metric(`hotpath_sink_extra_values_total{sink="`+sink+`"`) == 1 })
	}
	require.Zero(t, h.Stop())

	for _, r := range everyReader(t, chdb, h, database) {
		t.Run(r.name, func(t *testing.T) {
			assert.Equal(t, "u1\t5", r.query(t, "SELECT userId, count(*) FROM events GROUP BY userId"))
			assert.Equal(t, "2021-06-01\t35.00\t2", r.documented(t, "Revenue"))
			properties := r.query(t, "SELECT properties FROM events ORDER BY messageId")
			for _, value := range []string{`"plan":"pro"`, `"Plan":"free"`, `"":1`, `"価格":1200`, `"big":18446744073709551617`, `"Zürich"`} {
				assert.Contains(t, properties, value)
			}
		})
	}
}
