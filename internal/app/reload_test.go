package app_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"hotpath/internal/app"
	"hotpath/internal/testbed"
)

// This runs in the test's own process, so that the race detector sees every part reload.
func TestReloadsUnderLoadFailNoRequestAndArchiveEachEventOnce(t *testing.T) {
	monolith := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer monolith.Close()
	dir := inFolder(t, "a/doc.json", "{}", "b/doc.json", "[]")
	configure := func(round int) {
		testbed.WriteFile(t, dir, ".env", fmt.Sprintf("ROTATED=secret-%d", round))
		testbed.WriteFile(t, dir, "hotpath.yaml", fmt.Sprintf(`
listen: 127.0.0.1:0
admin_listen: 127.0.0.1:0
admin_token: ${ROTATED}
ingest:
  sources: [{name: web, write_key: test-key}, {name: source-%[1]d, write_key: "${ROTATED}"}]
  sinks:
    - {name: archive, url: "file://archive", roll_age: %[1]dms}
    - {name: sink-%[1]d, url: "file://sink-%[1]d"}
fetch:
  tokens: [steady, "${ROTATED}"]
  stores: [{name: files, url: "file://%[2]s", timeout: 1m}]
live:
  documents: [{name: doc, url: "file://%[2]s/doc.json"}, {name: doc-%[1]d, url: "file://a/doc.json"}]
carve:
  listen: 127.0.0.1:0
  monolith: %[3]s
  routes: [{name: ping, match: GET /page, to: /ping, percent: %[1]d, shadow: 50}]
`, round, []string{"a", "b"}[round%2], monolith.URL))
	}
	configure(1)
	running, err := app.Start(t.Context(), load(t, ""), app.Options{Logs: io.Discard})
	require.NoError(t, err)
	testbed.WaitFor(t, "the document", func() bool { return testbed.Do(t, http.MethodGet, running.URL()+"/v1/live/doc", "").Status == 200 })

	traffic := testbed.NewStrictLoad(t)
	for range 3 {
		traffic.Events(testbed.NewClient(true), running.URL())
	}
	traffic.Requests(testbed.NewClient(true), http.MethodPost, running.URL()+"/v1/fetch/files", `{"keys":["doc.json"]}`, "Authorization", "Bearer steady")
	traffic.Requests(testbed.NewClient(true), http.MethodGet, running.URL()+"/v1/live/doc", "")
	traffic.Requests(testbed.NewClient(true), http.MethodGet, running.CarveURL()+"/page", "")
	for round := 2; round <= 20; round++ {
		traffic.WaitForMore(2)
		configure(round)
		result, err := running.Reload(t.Context())
		require.NoError(t, err)
		require.NotEmpty(t, result.Changes)
		metrics := testbed.Do(t, http.MethodGet, running.AdminURL()+"/metrics", "", "Authorization", fmt.Sprint("Bearer secret-", round))
		require.Equal(t, http.StatusOK, metrics.Status, metrics.Body)
	}
	acked, failures := traffic.Stop()
	require.NoError(t, running.Stop())
	require.Empty(t, failures)

	slices.Sort(acked)
	archived := testbed.MessageIDs(testbed.ArchiveLines(t, filepath.Join(dir, "archive")))
	require.Equal(t, acked, slices.Sorted(slices.Values(archived)))

	// Each of the other sinks was there for one round, and between them they missed nothing.
	var passing []string
	for round := 1; round <= 20; round++ {
		passing = append(passing, testbed.MessageIDs(testbed.ArchiveLines(t, filepath.Join(dir, fmt.Sprint("sink-", round))))...)
	}
	slices.Sort(passing)
	require.Equal(t, acked, slices.Compact(passing))
}

func TestAFileThatWasEmptiedDoesNotReloadAsTheDefaults(t *testing.T) {
	dir := inFolder(t, "hotpath.yaml", "ingest: {sources: [{name: web, write_key: right}]}")
	t.Setenv("OPENSHIFT_GO_IP", "127.0.0.1") // A listen in the file would make the reload need a restart.
	t.Setenv("OPENSHIFT_GO_PORT", "0")
	running, err := app.Start(t.Context(), load(t, ""), app.Options{Logs: io.Discard})
	require.NoError(t, err)
	defer func() { require.NoError(t, running.Stop()) }()
	sendWithWrongKey := func() int {
		return testbed.Do(t, http.MethodPost, running.URL()+"/v1/track", `{"writeKey":"wrong","userId":"u","event":"E"}`).Status
	}

	testbed.WriteFile(t, dir, "hotpath.yaml", "\n")
	_, err = running.Reload(t.Context())
	require.ErrorContains(t, err, "hotpath.yaml is empty now")
	require.Equal(t, http.StatusUnauthorized, sendWithWrongKey())

	testbed.WriteFile(t, dir, "hotpath.yaml", "{}")
	_, err = running.Reload(t.Context())
	require.NoError(t, err)
	require.Equal(t, http.StatusOK, sendWithWrongKey())
}
