package privacy

import (
	"maps"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/testbed"
)

func TestABlockedEventHidesWhatAStoredOneWould(t *testing.T) {
	const marker, ip = "PLANTED", "198.51.100.77"
	h := testbed.NewHotpath(t, `
log_level: debug
ingest:
  privacy: {drop: [$.traits.password, $..token], hash: [$.traits.email, userId], hash_key: k, ip: mask}
  sources: [{name: web, write_key: test-key}]
  steps:
    - {script: check.js}
    - {move: {$.properties.mail: $.traits.email}}
    - {if: {$.type: track}, remove: [$.properties.note]}`)
	testbed.WriteFile(t, h.Command.Dir, "check.js", `export function transformEvent(e) { throw new Error(JSON.stringify(e)) }`)
	h.Start()
	event := `{"type":"track","event":"E","messageId":"m","userId":"PLANTED","traits":{"password":"PLANTED"},` +
		`"context":{"ip":"` + ip + `","page":{"url":"https://app.example/?token=PLANTED"}},` +
		`"properties":{"mail":"PLANTED@example.com","note":"PLANTED","user":{"traits":{"email":"PLANTED@example.com"}}}}`
	h.Send(event)
	seen := map[string]string{}
	for _, path := range []string{"/api/ingest/recent", "/api/ingest", "/api/sinks", "/api/catalog", "/metrics"} {
		seen[path] = testbed.Do(t, http.MethodGet, h.AdminURL+path, "").Body
	}
	require.Zero(t, h.Stop())
	data := filepath.Join(h.Command.Dir, "data")
	require.Len(t, testbed.ArchiveLines(t, filepath.Join(data, "blocked")), 1)
	_, seen["import"] = h.CLI("import", "--sink", "archive", "data/blocked").Run(t)

	testbed.WriteFile(t, h.Command.Dir, "check.js", `export function transformEvent(e) { return e }`)
	h.CLI("import", "--sink", "archive", "data/blocked").Output(t)
	seen["log"] = h.Output()
	maps.Copy(seen, unpackedFiles(t, data))
	for where, text := range seen {
		assert.NotContains(t, strings.ToUpper(text), marker, where)
		assert.NotContains(t, text, ip, where)
	}
	imported := linesByID(h.Archived())["m"]
	assert.Equal(t, hashOf("k", "planted@example.com"), imported.Get("traits.email").Str, "it is hashed once")
	assert.Equal(t, hashOf("k", marker), imported.Get("userId").Str)
}
