//go:build integration

package lake

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/testbed"
)

func TestTheViewFollowsAnArchiveFromEmptyToBothFormats(t *testing.T) {
	t.Parallel()
	// Its name is awkward in SQL, and looks like partitions.
	const folder = `type=raw/dt=1/it's [new]`
	const sink = `name: lake, url: "file://` + folder + `"`
	const counts = "SELECT count(*), count(CASE WHEN type = 'track' AND dt = receivedAt::DATE AND hour = hour(receivedAt) THEN 1 END) FROM events"
	chdb := testbed.StartChdb(t)
	h := testbed.NewHotpath(t, withSinks(sink))
	root := filepath.Join(h.Command.Dir, folder)
	requireCounts := func(want string) {
		t.Helper()
		for _, r := range []reader{onDuckDB(t, h, "lake"), onClickHouse(t, chdb, h, "lake")} {
			require.Equal(t, want, r.query(t, counts), r.name)
		}
	}
	requireOutdated := func(view string) {
		t.Helper()
		for _, sql := range []string{"SELECT count(*) FROM events", "SELECT userId FROM events WHERE event = 'Signed Up' AND dt > '2020-01-01'"} {
			status, output := duckDBCommand(t, view+sql).Run(t)
			require.NotZero(t, status, output)
			require.Contains(t, output, "does not read; run hotpath sql again")
		}
	}

	requireCounts("0\t0")
	view := viewOf(t, h)
	deliverAll(t, h, []string{testbed.Track("u", "1"), testbed.Track("u", "2")})
	requireOutdated(view)
	requireCounts("2\t2")

	view = viewOf(t, h)
	h.Configure(withSinks(sink + ", format: parquet"))
	requireCounts("2\t2")
	deliverAll(t, h, []string{testbed.Track("u", "3")})
	requireOutdated(view)
	for _, name := range []string{".staging/n/a.parquet.part", ".staging/n/a.jsonl.gz", ".rewrite/dt=2020-01-01/hour=00/a.parquet"} {
		testbed.WriteFile(t, root, name, "not published")
	}
	requireCounts("3\t3")

	t.Run("a condition on dt skips files", func(t *testing.T) {
		testbed.WriteFile(t, root, "dt=9999-01-01/hour=00/a.jsonl.gz", "unreadable")
		testbed.WriteFile(t, root, "dt=9999-01-01/hour=00/a.parquet", "unreadable")
		for _, r := range []reader{onDuckDB(t, h, "lake"), onClickHouse(t, chdb, h, "lake")} {
			assert.Equal(t, "3\t3", r.query(t, counts+" WHERE dt < '2200-01-01'"), r.name)
		}
	})
}

var (
	duckDBExample = regexp.MustCompile(`(?m)^duckdb -c "[^"]*"`)
	filesInQuery  = regexp.MustCompile(`read_(nd)?json|read_parquet|FROM '`)
	viewInExample = regexp.MustCompile(`\$\((go run \./cmd/hotpath|hotpath) sql[^)]*\)`)
)

func TestEveryDuckDBCommandInTheDocsGoesThroughTheViewAndFindsEvents(t *testing.T) {
	t.Parallel()
	h := testbed.NewHotpath(t, "ingest: {sources: [{name: web, write_key: test-key}]}")
	deliverAll(t, h, []string{testbed.Track("u1", "1")})
	view := viewOf(t, h, "--people")

	pages, err := filepath.Glob(testbed.Path("docs/*.md"))
	require.NoError(t, err)
	examples := 0
	for _, page := range append(pages, testbed.Path("README.md")) {
		text := readFile(t, page)
		assert.Empty(t, filesInQuery.FindString(text), "%s reads files without the view", page)
		for _, command := range duckDBExample.FindAllString(text, -1) {
			require.Regexp(t, viewInExample, command, page)
			sql := strings.Trim(strings.TrimPrefix(command, "duckdb -c "), `"`)
			assert.NotEmpty(t, duckDB(t, viewInExample.ReplaceAllLiteralString(sql, view)), command)
			examples++
		}
	}
	assert.GreaterOrEqual(t, examples, 3)
}

func TestBothEnginesReadABucketThatHasBothFormats(t *testing.T) {
	t.Parallel()
	m := testbed.StartMinIO(t, "lake")
	sink := `name: lake, url: "s3://lake/some events", endpoint: "` + m.URL + `"`
	h := testbed.NewHotpath(t, withSinks(sink))
	httpfs, err := filepath.Glob(testbed.Path(".tools/conda/httpfs/duckdb/extensions/*/*/httpfs.duckdb_extension"))
	require.NoError(t, err)
	require.NotEmpty(t, httpfs, "scripts/tools installs DuckDB's httpfs")
	login := "LOAD '" + httpfs[0] + "'; CREATE SECRET (TYPE s3, KEY_ID '" + testbed.AccessKey + "', SECRET '" + testbed.SecretKey +
		"', ENDPOINT '" + strings.TrimPrefix(m.URL, "http://") + "', USE_SSL false, URL_STYLE 'path');"
	const count = "SELECT count(*), count(DISTINCT messageId), count(dt) FROM events"
	inDuckDB := func() string {
		command := duckDBCommand(t, login+viewOf(t, h)+count)
		command.Args = append([]string{command.Args[0], "-unsigned"}, command.Args[1:]...) // conda-forge built the extension.
		return strings.TrimSpace(strings.TrimPrefix(command.Output(t), "true"))
	}

	assert.Equal(t, "0\t0\t0", inDuckDB())
	deliverAll(t, h, []string{testbed.Track("u", "1"), testbed.Track("u", "2")})
	h.Configure(withSinks(sink + ", format: parquet"))
	deliverAll(t, h, []string{testbed.Track("u", "3")})
	assert.Equal(t, "3\t3\t3", inDuckDB())
	assert.Equal(t, "3\t3\t3", onClickHouse(t, testbed.StartChdb(t), h, "lake").query(t, count))

	writer := h.CLI("sql")
	writer.Env = m.EnvAllowing("s3:PutObject")
	assert.Contains(t, writer.Output(t), "warning: the view reads only .parquet files, since the archive cannot be listed")
}
