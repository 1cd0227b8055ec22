package console_test

import (
	"fmt"
	"net/http"
	"os"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"hotpath/internal/testbed"
)

func TestStatusTellsOfAServerWithoutIngest(t *testing.T) {
	t.Parallel()
	h := testbed.StartHotpath(t, `live: {documents: [{name: scores, url: "file://scores.json", every: 20ms}]}`)
	assert.Contains(t, h.CLI("status").Output(t), "parts: live\nhealth: failing\n  failing: The document “scores” has no version")
	status := h.CLI("status", "--json").Output(t)
	assert.JSONEq(t, `[["parts","health"],"failing","LiveStale"]`, gjson.Get(status, "[@keys,health.level,health.findings.0.check]").Raw)
	assert.Equal(t, 2.0, h.Metric(`hotpath_health_problem{check="LiveStale",part="live",subject="scores"}`))

	testbed.WriteFile(t, h.Command.Dir, "scores.json", "{}")
	h.WaitFor("it to be well", func() bool { return strings.HasSuffix(h.CLI("status").Output(t), "health: ok\n") })
	assert.Zero(t, h.Metric("hotpath_health_problem"))

	testbed.Do(t, http.MethodPost, h.URL+"/v1/batch", "{}")
	assert.Contains(t, h.CLI("status").Output(t), "1 request with events got a 404 in the last 5 minutes, since ingest is off")
}

func TestAReloadToAFolderThatCannotBeWrittenIsFailingBeforeAnyEvent(t *testing.T) {
	t.Parallel()
	h := testbed.StartHotpath(t, `ingest: {sinks: [{name: lake, url: "file://lake", roll_age: 1h}]}`)
	shows := func(pattern string) {
		h.WaitFor(pattern, func() bool { return regexp.MustCompile(pattern).MatchString(h.CLI("status").Output(t)) })
	}
	shows(`lake +ok `)

	inTheWay := testbed.WriteFile(t, h.Command.Dir, "mount", "")
	h.Configure(`ingest: {sinks: [{name: lake, url: "file://mount/lake", roll_age: 1h}, {name: hook, url: "http://` + testbed.FreeAddress(t) + `"}]}`)
	h.CLI("reload").Output(t)
	shows(`lake +failing .*not a directory\nhook +untried (?s:.*)health: failing`)

	require.NoError(t, os.Remove(inTheWay))
	shows(`lake +ok (?s:.*)health: ok`)
}

func TestStatusTellsOfACertificateNearItsEndAndOfAStop(t *testing.T) {
	t.Parallel()
	h := testbed.StartHotpath(t, testbed.WriteCert(t, t.TempDir()).Settings()+`drain_delay: 5m
live: {documents: [{name: scores, url: "file://scores.json"}]}`)
	assert.Contains(t, h.CLI("status").Output(t), "warning: A certificate expires at")
	h.Signal(syscall.SIGTERM)
	h.WaitFor("the stop", func() bool {
		return strings.Contains(h.CLI("status").Output(t), "warning: The server is shutting down")
	})
	assert.Contains(t, h.CLI("status").Output(t), "failing: The document “scores”", "a stop hides no other problem")
	h.Kill()
}

func TestAServerThatSharesTheDataFolderIsNotTakenForACrash(t *testing.T) {
	t.Parallel()
	settings := fmt.Sprintf("data_dir: %q\nfetch: {tokens: [token], stores: [{name: files, url: 'file://.'}]}", t.TempDir())
	testbed.StartHotpath(t, settings)
	second := testbed.StartHotpath(t, settings)
	assert.NotContains(t, second.CLI("status").Output(t), "did not stop cleanly")

	second.Kill()
	assert.Contains(t, second.Start().CLI("status").Output(t), "did not stop cleanly")
}
