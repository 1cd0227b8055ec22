package console_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"hotpath/internal/testbed"
)

func waitForAPI(t *testing.T, d *testbed.Demo, api, path string) {
	t.Helper()
	d.WaitFor(api+" to have "+path, func() bool {
		return gjson.Get(testbed.Do(t, http.MethodGet, d.AdminURL+"/api/"+api, "").Body, path).Exists()
	})
}

func names(t *testing.T, dir string) (all []string) {
	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	for _, entry := range entries {
		all = append(all, entry.Name())
	}
	return all
}

func TestTheDemoShowsEveryPartAtWorkAndIgnoresTheUsersSettings(t *testing.T) {
	t.Parallel()
	var delivered atomic.Int64
	sink := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { delivered.Add(1) }))
	defer sink.Close()
	dir, settings := t.TempDir(), `ingest: {sinks: [{name: real, url: "`+sink.URL+`"}]}`
	testbed.WriteFile(t, dir, "hotpath.yaml", settings)
	testbed.WriteFile(t, dir, ".env", "a line that would stop any other command")
	d := testbed.StartDemo(t, dir, "PORT=none", "HOTPATH_CONFIG="+settings, "HOTPATH_SINKS=real="+sink.URL,
		"HOTPATH_DATA_DIR="+dir, "HOTPATH_WRITE_KEYS=real=key", "HOTPATH_ACK=never")

	waitForAPI(t, d, "ingest/recent?source=mobile", "stored.0")
	waitForAPI(t, d, "ingest/recent", "rejected.0")
	waitForAPI(t, d, "fleet/catalog/summary", `changes.#(like=="Article Shared")`)
	waitForAPI(t, d, "pipeline", `steps.#(events.discarded>0)`)
	waitForAPI(t, d, "fetch", "stores.#(cache_hits>0)")
	waitForAPI(t, d, "live", "documents.#(viewers>0).current.version")
	waitForAPI(t, d, "carve", `routes.#(name=="quote").examples.0`)
	waitForAPI(t, d, "carve", `routes.#(name=="related")|[@this].#(match_rate==1)`)

	d.Signal(os.Interrupt)
	assert.Equal(t, 0, d.Wait())
	assert.Zero(t, delivered.Load())
	assert.Empty(t, names(t, d.Temp))
	assert.Equal(t, []string{".env", "hotpath.yaml"}, names(t, dir))
}

func TestWhatTheDemoSuggestsWorksAndClosingTheTerminalCleansUp(t *testing.T) {
	t.Parallel()
	d := testbed.StartDemo(t, t.TempDir())
	suggested := func(pattern string) []string {
		match := regexp.MustCompile(pattern).FindStringSubmatch(d.Output())
		require.NotNil(t, match, pattern)
		return match[1:]
	}

	track := suggested(`curl http://(\S+/v1/track) -u (\S+) -d '(.*)'`)
	assert.Equal(t, http.StatusOK, testbed.Do(t, http.MethodPost, "http://"+track[1]+"@"+track[0], track[2]).Status)
	waitForAPI(t, d, "ingest/recent?"+suggested(`#events\?(\S+)`)[0], "stored.0")

	fetch := suggested(`curl (\S+) -H '(\S+): (.*)' -d '(.*)'`)
	results := testbed.Do(t, http.MethodPost, fetch[0], fetch[3], fetch[1], fetch[2]).Body
	assert.JSONEq(t, `["ok","ok","missing"]`, gjson.Get(results, "results.#.status").Raw)

	assert.Contains(t, testbed.Do(t, http.MethodGet, suggested(`curl (\S+/quotes/\d+)`)[0], "").Body, `"discount_cents":1949`)

	d.Signal(syscall.SIGHUP)
	assert.Equal(t, 0, d.Wait())
	assert.Empty(t, names(t, d.Temp))
}

func TestTheSuggestedCommandsWorkFromAnotherFolder(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "my downloads")
	require.NoError(t, os.Mkdir(dir, 0o700))
	require.NoError(t, os.Symlink(testbed.Build(t, "cmd/hotpath"), filepath.Join(dir, "hotpath")))
	d := testbed.Command{Args: []string{"./hotpath", "demo"}, Dir: dir, Env: []string{"TMPDIR=" + t.TempDir()}}.Start(t)
	d.WaitFor("the demo to start", func() bool { return strings.Contains(d.Output(), "Ctrl-C") })

	line := regexp.MustCompile(`(?m)^.* status$`).FindString(d.Output())
	assert.Contains(t, testbed.Command{Args: []string{"sh", "-c", line}, Dir: t.TempDir()}.Output(t), "monolith")
}

func TestTheDemoRefusesAConfig(t *testing.T) {
	t.Parallel()
	status, output := testbed.NewHotpath(t, "").CLI("demo", "-c", "hotpath.yaml").Run(t)
	assert.Equal(t, 1, status)
	assert.Contains(t, output, "remove --config")
}
