//go:build integration

package lake

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/events/sink/archive/parquetfile"
	"hotpath/internal/events/table"
	"hotpath/internal/testbed"
)

func TestEveryReaderHasTheSameYears(t *testing.T) {
	t.Parallel()
	chdb := testbed.StartChdb(t)
	database := chdb.NewDatabase(t)
	h := testbed.NewHotpath(t, withSinks(jsonLinesSink, parquetSink, clickHouseSink(chdb.URL(database))))
	var events []string
	for _, at := range []string{"1899-12-31T23:59:59.999Z", "1900-01-01T00:00:00.001Z", "2299-12-31T23:59:59.999Z", "2300-01-01T00:00:00.000Z", "9999-01-01T00:00:00.000Z"} {
		events = append(events, fmt.Sprintf(`{"type":"page","userId":"u","timestamp":%q}`, at))
	}
	deliverAll(t, h, events)

	const years = `SELECT count(*), count("timestamp"), min(year("timestamp")), max(year("timestamp")) FROM events`
	for _, r := range everyReader(t, chdb, h, database) {
		assert.Equal(t, "5\t2\t1900\t2299", r.query(t, years), r.name)
	}

	t.Run("in a file that has any time in its column", func(t *testing.T) {
		file, err := os.Create(testbed.WriteFile(t, filepath.Join(h.Command.Dir, "parquet"), "dt=2021-06-01/hour=10/old.parquet", ""))
		require.NoError(t, err)
		defer file.Close()
		rows := parquetfile.NewWriter(file)
		for _, millis := range []int64{table.FirstMillis - 1, table.LastMillis + 1} {
			require.NoError(t, rows.Write(&table.Row{table.Timestamp: {Valid: true, Millis: millis}}))
		}
		require.NoError(t, rows.Close())
		for _, r := range []reader{onDuckDB(t, h, "parquet"), onClickHouse(t, chdb, h, "parquet")} {
			assert.Equal(t, "7\t2\t1900\t2299", r.query(t, years), r.name)
		}
	})
}
