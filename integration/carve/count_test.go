//go:build integration

// Package carve puts the proxy in front of real Express apps.
package carve

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"hotpath/internal/testbed"
)

func read(t *testing.T, name string) string {
	text, err := os.ReadFile(testbed.Path(name))
	require.NoError(t, err)
	return string(text)
}

func count(t *testing.T, url, body string) testbed.Response {
	return testbed.Do(t, http.MethodPost, url+"/Count", body, "Content-Type", "application/json")
}

func TestTheCountExampleGoesFromShadowToLive(t *testing.T) {
	monolith, address := testbed.StartMonolith(t), testbed.FreeAddress(t)
	front := "http://" + address
	settings := strings.NewReplacer("127.0.0.1:8000", address, "http://127.0.0.1:3000", monolith, "../../data", "data").Replace(read(t, "examples/count/hotpath.yaml"))
	h := testbed.NewCount(t, settings).Start()
	change := func(edits ...string) {
		reloads := strings.Count(h.Output(), "settings reloaded")
		h.Configure(strings.NewReplacer(edits...).Replace(settings))
		h.Signal(syscall.SIGHUP)
		h.WaitFor("a reload", func() bool { return strings.Count(h.Output(), "settings reloaded") > reloads })
	}
	report := func() (route gjson.Result) {
		h.WaitFor("the copies to end", func() bool {
			route = gjson.Get(testbed.Do(t, http.MethodGet, h.AdminURL+"/api/carve", "").Body, "routes.0")
			return route.Get("copies.in_flight").Int() == 0
		})
		return route
	}
	load := func(url string) {
		h.CLI("bench", url+"/Count", "--body", `{"times":100000}`, "--rate", "100", "--requests", "40", "--timeout", "1m", "--max-failed", "0").Output(t)
	}

	t.Log("load test, then shadow")
	load(monolith)
	assert.Equal(t, "The rest of the monolith\n", testbed.Do(t, http.MethodGet, front, "").Body)
	load(front)
	for _, odd := range []string{`{"times":1e3}`, "\ufeff" + `{"times":5}`, `{"times":0}`, `{"times":20000001}`, `{"times":"5"}`, `{"Times":5}`, `{"times":1.5}`, `[]`, `null`, `{`, ``} {
		count(t, front, odd)
	}
	assert.Empty(t, report().Get("paths").Array())
	assert.Contains(t, h.CLI("diff", "--min-match", "100", "--min-copies", "40").Output(t), "match      100%")

	t.Log("a wrong candidate is caught, and no user sees it")
	wrong := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		fmt.Fprintf(w, "Counted to %d \n", gjson.GetBytes(body, "times").Int()/1000*1000)
	}))
	defer wrong.Close()
	toWrong := "to: " + wrong.URL
	change("to: /Count", toWrong)
	for _, times := range []int{1000, 2000, 3000, 2500} {
		assert.Equal(t, fmt.Sprintf("Counted to %d \n", times), count(t, front, fmt.Sprintf(`{"times":%d}`, times)).Body)
	}
	assert.Equal(t, 0.75, report().Get("match_rate").Float())
	status, printed := h.CLI("diff", "--min-match", "100", "--min-copies", "4").Run(t)
	assert.Equal(t, 1, status)
	assert.Contains(t, printed, "monolith:  Counted to 2500 \\n\n    candidate: Counted to 2000 \\n")

	t.Log("a dead candidate costs users nothing")
	wrong.Close()
	change("to: /Count", toWrong, "percent: 0", "percent: 100")
	load(front)
	assert.Equal(t, "tripped", report().Get("state").String())

	t.Log("half, then all")
	change("percent: 0", "percent: 50")
	load(front)
	half := report()
	assert.Positive(t, half.Get("requests.candidate").Int())
	assert.Positive(t, half.Get("copies.matched").Int())
	change("percent: 0", "percent: 100")
	load(front)
	all := report()
	assert.Equal(t, "live", all.Get("state").String())
	assert.Equal(t, half.Get("requests.monolith").Int(), all.Get("requests.monolith").Int())
	assert.Zero(t, all.Get("requests.fallback").Int())
}
