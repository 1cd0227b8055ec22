// Package operations checks what operators are given against the real binary: the alert rules, the
// dashboard, the description of the API and shell completion.
package operations

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"hotpath/internal/testbed"
)

const allParts = `
ingest:
  ack_timeout: 50ms
  steps: [{remove: [$.properties.debug]}]
  sources:
    - {name: web, write_key: test-key}
    - {name: crm, webhook: token, secret: hook-token}
    - {name: planned, write_key: planned-key, plan: {file: plan.yaml}}
  inputs: [{name: stream, url: "kafka://127.0.0.1:1/events"}]
  sinks:
    - {name: hook, url: "%[1]s/hook"}
    - {name: warehouse, url: "postgres://127.0.0.1:1/none", required: false, filter: {events: [Never Sent]}, steps: [{discard: true}]}
    - {name: cloud, url: "bigquery://none", endpoint: "http://127.0.0.1:1", required: false, filter: {events: [Never Sent]}}
fetch:
  tokens: [fetch-token]
  stores: [{name: files, url: "file://objects", timeout: 1m}]
live:
  refresh_tokens: [editor]
  documents:
    - {name: results, url: "file://objects/results.json", version_field: round}
    - {name: absent, url: "file://absent.json"}
    - {name: "paid-{id}", url: "file://{id}.json", version_field: round, every: 1h, secret: live-secret}
carve:
  listen: %[2]s
  monolith: %[1]s
  routes:
    - {name: differs, match: GET /differs, to: "%[1]s/other", shadow: 100}
    - {name: fails, match: GET /fails, to: "%[1]s/cut", shadow: 100}
`

// A rig is a binary with mounted handlers that serves all four parts over HTTPS.
type rig struct {
	*testbed.Hotpath
	cert     testbed.Cert
	carveURL string
	// sinkDown makes the sink called hook fail.
	sinkDown atomic.Bool
}

// startRig adds top-level settings and environment variables.
func startRig(t *testing.T, settings string, env ...string) *rig {
	r := &rig{cert: testbed.WriteCert(t, t.TempDir())}
	backEnd := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		switch path := request.URL.Path; {
		case path == "/cut":
			panic(http.ErrAbortHandler)
		case path == "/hook" && r.sinkDown.Load():
			w.WriteHeader(http.StatusInternalServerError)
		default:
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprintf(w, `{"path":%q}`, path)
		}
	}))
	t.Cleanup(backEnd.Close)

	carveAddress := testbed.FreeAddress(t)
	r.carveURL = "https://" + carveAddress
	r.Hotpath = testbed.NewHotpath(t, r.cert.Settings()+settings+fmt.Sprintf(allParts, backEnd.URL, carveAddress))
	r.Command.Args[0], r.Command.Env = testbed.Build(t, "examples/count"), env
	testbed.WriteFile(t, r.Command.Dir, "objects/results.json", `{"round":3}`)
	testbed.WriteFile(t, r.Command.Dir, "plan.yaml", "events: {Paid: {required: [total]}}")
	testbed.WriteFile(t, r.Command.Dir, "objects/binary", "\xff\xfe")
	r.Start()
	r.WaitFor("the document", func() bool {
		return testbed.Do(t, http.MethodGet, r.URL+"/v1/live/results", "").Status == http.StatusOK
	})
	return r
}

func readFile(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(testbed.Path(name))
	require.NoError(t, err)
	return string(text)
}
