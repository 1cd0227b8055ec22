package lake_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"path"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/testbed"
)

// A silentBucket stores objects for a writer that may not read, and never answers the first write.
type silentBucket struct {
	mu   sync.Mutex
	keys []string
}

func (b *silentBucket) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodPut {
		w.WriteHeader(http.StatusForbidden)
		return
	}
	_, _ = io.Copy(io.Discard, r.Body)
	b.mu.Lock()
	b.keys = append(b.keys, r.URL.Path)
	isFirst := len(b.keys) == 1
	b.mu.Unlock()
	if isFirst {
		<-r.Context().Done()
	}
}

func (b *silentBucket) written() []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.keys
}

func TestABatchThatACrashInterruptedKeepsItsFormat(t *testing.T) {
	extensions := map[string]string{"jsonl": ".gz", "parquet": ".parquet"}
	for before, after := range map[string]string{"jsonl": "parquet", "parquet": "jsonl"} {
		t.Run(before+" to "+after, func(t *testing.T) {
			bucket := new(silentBucket)
			server := httptest.NewServer(bucket)
			t.Cleanup(server.Close)
			settings := func(format string) string {
				return `ingest: {sinks: [{name: lake, url: "s3://lake", endpoint: "` + server.URL + `", roll_age: 1ms, format: ` + format + `}]}`
			}
			h := testbed.StartHotpath(t, settings(before))
			h.Send(testbed.Track("u", "before"))
			h.WaitFor("the first write", func() bool { return len(bucket.written()) > 0 })
			h.Kill()

			h.Configure(settings(after))
			h.Start().Send(testbed.Track("u", "after"))
			require.Zero(t, h.Stop())
			keys := bucket.written()
			require.Len(t, keys, 3)
			assert.Equal(t, keys[0], keys[1], "the repeat has the same name")
			assert.Equal(t, extensions[before], path.Ext(keys[0]))
			assert.Equal(t, extensions[after], path.Ext(keys[2]))
		})
	}
}

func TestSQLChoosesAnArchiveOrSaysWhyNot(t *testing.T) {
	const a, b, hook = `{name: a, url: "file://a"}`, `{name: b, url: "file://b{1}"}`, `{name: hook, url: "http://127.0.0.1:1"}`
	h := testbed.NewHotpath(t, "")
	requireRefused := func(sinks, message string, args ...string) {
		t.Helper()
		h.Configure("ingest: {sinks: [" + sinks + "]}")
		status, output := h.CLI(append([]string{"sql"}, args...)...).Run(t)
		assert.Equal(t, 1, status)
		assert.Contains(t, output, message)
	}
	requireRefused(hook, "no sink is an archive or a database")
	requireRefused(a+","+b, `choose one of ["a" "b"] with --sink`)
	requireRefused(a+","+hook, `no archive or database is called "hook"`, "--sink", "hook")
	requireRefused(a, `--for "athena" must be one of`, "--for", "athena")
	requireRefused(a, "postgres cannot read the archive a", "--people", "--for", "postgres")
	const database = `{name: db, url: "clickhouse://127.0.0.1:1"}`
	requireRefused(database, "add --people")
	requireRefused(a+","+database, "only clickhouse reads the sink db", "--people", "--sink", "db", "--for", "duckdb")
	requireRefused(b, "as a pattern", "--for", "clickhouse")
	requireRefused(`{name: a, url: "file://a", format: orc}`, `"orc" must be one of ["jsonl" "parquet"]`)

	h.Configure("ingest: {sinks: [" + hook + "," + a + "]}")
	statement := h.CLI("sql").Output(t)
	assert.Regexp(t, "(?m)^CREATE OR REPLACE VIEW events AS\n", statement)
	assert.Contains(t, statement, filepath.ToSlash(filepath.Join(h.Command.Dir, "a"))+"/dt=*/hour=*/*.jsonl.gz")
}

func TestSQLWarnsOfAnArchiveThatIsNotThere(t *testing.T) {
	h := testbed.NewHotpath(t, `ingest: {sinks: [{name: a, url: "file://a"}]}`)
	for _, engine := range []string{"duckdb", "clickhouse"} {
		status, output := h.CLI("sql", "--for", engine).Run(t)
		assert.Zero(t, status)
		assert.Contains(t, output, "warning: there is no folder")
	}
	testbed.WriteFile(t, h.Command.Dir, "a/README", "")
	_, output := h.CLI("sql").Run(t)
	assert.NotContains(t, output, "warning")
}
