//go:build integration

package iceberg

import (
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/testbed"
)

// startSpark returns a way to run statements, in which $T is the table. Rows have spaces between them.
func (s *servers) startSpark(t *testing.T, name string) func(sql string) string {
	address := testbed.FreeAddress(t)
	source, err := filepath.Abs("testdata/Spark.java")
	require.NoError(t, err)
	args := slices.Concat(testbed.Java(t, "spark"), []string{
		"--add-opens=java.base/sun.nio.ch=ALL-UNNAMED", "--add-opens=java.base/java.nio=ALL-UNNAMED", "--add-opens=java.base/sun.util.calendar=ALL-UNNAMED",
		source, testbed.Port(address), "http://" + s.catalog.Address,
	})
	testbed.Command{Args: args, Dir: t.TempDir(), Env: []string{"SPARK_LOCAL_IP=127.0.0.1"}}.Serve(t, address)
	return func(sql string) string {
		t.Helper()
		answer := testbed.Do(t, http.MethodPost, "http://"+address, strings.ReplaceAll(sql, "$T", "analytics."+name))
		require.Equal(t, http.StatusOK, answer.Status, "%s: %s", sql, answer.Body)
		return strings.ReplaceAll(answer.Body, "\n", " ")
	}
}

func (s *servers) spark(t *testing.T) {
	spark := s.startSpark(t, "spark")
	h := testbed.NewHotpath(t, settings(s.catalog.URL("spark"), ""))
	importEvents(t, h, past("a", "ann", "01T10:00"), past("b", "bob", "01T11:00"), past("c", "cat", "01T12:00"), past("d", "ann", "02T10:00"))
	importEvents(t, h, past("e", "bob", "02T11:00"), past("f", "cat", "02T12:00"), past("g", "dan", "02T13:00"))
	assert.Equal(t, "b\tbob\t2024-03-01 11:00:00", spark("SELECT messageId, userId, string(receivedAt) FROM $T WHERE receivedAt BETWEEN '2024-03-01 10:30' AND '2024-03-01 11:30'"))

	// Spark adds a column and fills it, rewrites a day, changes the partitioning, and hides a row by a delete file.
	spark("ALTER TABLE $T ADD COLUMN scores array<struct<n: int>>")
	spark("CALL system.rewrite_data_files(table => '$T', options => map('min-input-files', '2'))")
	spark("ALTER TABLE $T ADD PARTITION FIELD sourceName")
	spark("UPDATE $T SET scores = array(named_struct('n', 7)) WHERE messageId = 'b'")
	spark("ALTER TABLE $T SET TBLPROPERTIES ('write.delete.mode' = 'merge-on-read', 'history.expire.max-snapshot-age-ms' = '1')")
	spark("DELETE FROM $T WHERE messageId = 'f'")
	importEvents(t, h, past("h", "bob", "02T14:00"), past("b", "bob", "01T11:00"))

	assert.Contains(t, h.CLI("compact", "--sink", "lake").Output(t), "2024-03-02: 2 files into 1, with 4 events")
	h.CLI("erase", "--user", "ann").Output(t)
	assert.Equal(t, "b\t7 c\tnull e\tnull g\tnull h\tnull", spark("SELECT messageId, scores[0].n FROM $T ORDER BY 1"))
	lines, _ := s.pyiceberg(t, "spark")
	assert.Equal(t, "b c e g h", strings.Join(sortedIDs(lines), " "))
	assert.Equal(t, "b c e g h", s.ids(t, h))
	files := filepath.Join(s.catalog.Warehouse, "analytics/spark/data/**/*.parquet")
	assert.Equal(t, "0", duckDB(t, "SELECT count(*) FROM read_parquet('"+files+"', union_by_name = true, hive_partitioning = false) WHERE userId = 'ann'"))

	// The sink goes on after its maintenance, and a new node obeys the erasure.
	spark("CALL system.rewrite_manifests('$T')")
	spark("CALL system.expire_snapshots(table => '$T', older_than => TIMESTAMP '2200-01-01')")
	importEvents(t, testbed.NewHotpath(t, settings(s.catalog.URL("spark"), "")), past("i", "bob", "02T15:00"), past("j", "ann", "02T15:00"))

	spark("ALTER TABLE $T SET TBLPROPERTIES ('write.delete.format.default' = 'avro')")
	spark("DELETE FROM $T WHERE messageId = 'e'")
	status, output := h.CLI("erase", "--user", "dan").Run(t)
	assert.Equal(t, 1, status)
	assert.Contains(t, output, "a delete file that Hotpath cannot apply")
	assert.Equal(t, "b c g h i", spark("SELECT messageId FROM $T ORDER BY 1"))
}
