// Package reload changes the settings and the binary of a server that is running.
package reload

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/testbed"
)

const oneStore = `
fetch:
  tokens: ["${TOKEN}"]
  stores:
    - {name: files, url: "file://a", timeout: 1m}`

func startFetch(t *testing.T, settings string) *testbed.Hotpath {
	h := testbed.NewHotpath(t, settings)
	testbed.WriteFile(t, h.Command.Dir, ".env", "TOKEN=old\nADMIN=first")
	testbed.WriteFile(t, h.Command.Dir, "a/key", "from a")
	testbed.WriteFile(t, h.Command.Dir, "b/key", "from b")
	return h.Start()
}

func fetchKey(t *testing.T, h *testbed.Hotpath, store, token string) testbed.Response {
	return testbed.Do(t, http.MethodPost, h.URL+"/v1/fetch/"+store, `{"keys":["key"]}`, "Authorization", "Bearer "+token)
}

func refusedReload(t *testing.T, h *testbed.Hotpath) string {
	t.Helper()
	status, output := h.CLI("reload").Run(t)
	require.Equal(t, 1, status, output)
	return output
}

func TestATokenThatIsRotatedInDotEnvStopsWorking(t *testing.T) {
	t.Parallel()
	h := startFetch(t, oneStore)
	require.Equal(t, 200, fetchKey(t, h, "files", "old").Status)

	testbed.WriteFile(t, h.Command.Dir, ".env", "TOKEN=new")
	h.Signal(syscall.SIGHUP)
	h.WaitFor("the reload", func() bool { return strings.Contains(h.Output(), "settings reloaded") })
	assert.Equal(t, 401, fetchKey(t, h, "files", "old").Status)
	assert.Equal(t, 200, fetchKey(t, h, "files", "new").Status)
	assert.Equal(t, 1.0, h.Metric("hotpath_fetch_cache_hits_total"), "the store must keep its cache")

	require.NoError(t, os.Remove(filepath.Join(h.Command.Dir, ".env")))
	assert.Contains(t, refusedReload(t, h), "the variable TOKEN is not set")
	assert.Equal(t, 200, fetchKey(t, h, "files", "new").Status)
}

func TestStoresAreAddedChangedAndRemoved(t *testing.T) {
	t.Parallel()
	h := startFetch(t, oneStore+"\n    - {name: gone, url: \"file://a\"}")
	assert.Equal(t, "reloaded hotpath.yaml\nnothing had changed\n", h.CLI("reload").Output(t))

	h.Configure(strings.Replace(oneStore, "file://a", "file://b", 1) + "\n    - {name: more, url: \"file://a\", timeout: 1m}")
	assert.Equal(t, "reloaded hotpath.yaml\nchanged fetch.stores[files].url\nremoved fetch.stores[gone]\nadded fetch.stores[more]\n", h.CLI("reload").Output(t))
	assert.Contains(t, fetchKey(t, h, "files", "old").Body, "from b")
	assert.Contains(t, fetchKey(t, h, "more", "old").Body, "from a")
	assert.Equal(t, 404, fetchKey(t, h, "gone", "old").Status)
	assert.NotContains(t, testbed.Do(t, http.MethodGet, h.AdminURL+"/metrics", "").Body, `store="gone"`)
}

func TestFetchIsTurnedOnAndOffBesideIngest(t *testing.T) {
	t.Parallel()
	h := startFetch(t, "ingest:")
	for range 2 {
		h.Configure("ingest:" + oneStore)
		assert.Contains(t, h.CLI("reload").Output(t), "added fetch\n")
		assert.Contains(t, fetchKey(t, h, "files", "old").Body, "from a")
		assert.Equal(t, 200, testbed.Do(t, http.MethodGet, h.AdminURL+"/api/fetch", "").Status)

		h.Configure("ingest:")
		assert.Contains(t, h.CLI("reload").Output(t), "removed fetch\n")
		assert.Equal(t, 404, fetchKey(t, h, "files", "old").Status)
		assert.Equal(t, 404, testbed.Do(t, http.MethodGet, h.URL+"/readyz/fetch", "").Status)
	}
	assert.Zero(t, h.Stop())
}

func TestAReloadThatIsRefusedChangesNothing(t *testing.T) {
	t.Parallel()
	h := startFetch(t, oneStore)
	testbed.WriteFile(t, h.Command.Dir, ".env", "TOKEN=new")
	for more, want := range map[string]string{
		"\nidle_timeout: 1s\nlog_format: json": "log_format was changed, which needs a restart or an upgrade\nidle_timeout was changed",
		"\ningest:":                            "ingest was added, which needs a restart",
		"\ndata_dir: elsewhere":                "data_dir was changed, which needs a restart",
		"\nlisen: x":                           `did you mean "listen"`,
		"\nlive: [":                            "not valid YAML",
		// Fetch has prepared by the time that live fails.
		"\nlive: {documents: [{name: a, url: \"s3://bucket/a\", profile: absent}]}": "absent",
	} {
		h.Configure(oneStore + more)
		assert.Contains(t, refusedReload(t, h), want)
		assert.Equal(t, 200, fetchKey(t, h, "files", "old").Status, more)
		assert.Equal(t, 401, fetchKey(t, h, "files", "new").Status, more)
	}
	assert.Equal(t, 1.0, h.Metric("hotpath_last_reload_failed"))
	assert.NotContains(t, h.Output(), "settings reloaded")

	h.Configure(oneStore)
	testbed.WriteFile(t, h.Command.Dir, ".env", "TOKEN=new\nSSL_CERT_DIR=/nowhere/else\nno_proxy=example.test")
	if os.Getenv("SSL_CERT_DIR") == "" {
		assert.Contains(t, refusedReload(t, h), "SSL_CERT_DIR in .env was changed, which needs a restart")
	}
	testbed.WriteFile(t, h.Command.Dir, ".env", "TOKEN=new")
	assert.Contains(t, h.CLI("reload").Output(t), "changed fetch.tokens")
	assert.Zero(t, h.Metric("hotpath_last_reload_failed"))

	require.NoError(t, os.Remove(filepath.Join(h.Command.Dir, "hotpath.yaml")))
	assert.Contains(t, refusedReload(t, h), "would now come from the defaults")
}

func TestAdminTokenIsReloadedByACommandThatKnowsOnlyTheNewOne(t *testing.T) {
	t.Parallel()
	h := startFetch(t, "admin_token: ${ADMIN}"+oneStore)
	testbed.WriteFile(t, h.Command.Dir, ".env", "TOKEN=old\nADMIN=second")
	assert.Contains(t, h.CLI("reload").Output(t), "changed admin_token\n")
	for token, want := range map[string]int{"first": 401, "second": 200} {
		assert.Equal(t, want, testbed.Do(t, http.MethodGet, h.AdminURL+"/metrics", "", "Authorization", "Bearer "+token).Status)
	}
}

func TestCommandsFindTheServerWhileItsFileHasAMistake(t *testing.T) {
	t.Parallel()
	const settings = "data_dir: state\nadmin_token: ${ADMIN}\ningest:\ncarve: {listen: '127.0.0.1:0', monolith: 'http://127.0.0.1:1'}\n"
	h := startFetch(t, settings)
	for name, text := range map[string]string{
		"an unknown key":    settings + "lisen: x",
		"an unset variable": strings.Replace(settings, "ADMIN", "UNSET", 1),
		"not YAML":          "live: {\n" + settings + "\t- ]",
	} {
		testbed.WriteFile(t, h.Command.Dir, "hotpath.yaml", text)
		assert.Contains(t, h.CLI("status").Output(t), "archive", name)
		h.CLI("diff").Output(t)
		tail := h.CLI("tail").Start(t)
		tail.WaitFor("tail to connect", func() bool { return strings.Contains(tail.Output(), "following events") })
		tail.Stop()
	}
}
