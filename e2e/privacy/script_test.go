package privacy

import (
	"maps"
	"net/http"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/events/step/enrich/geotest"
	"hotpath/internal/testbed"
)

const leakyScript = `export function transformEvent(event) {
  const {password} = event.properties;
  console.log(password);
  switch (event.event) {
    case 'throws': throw new Error(password);
    case 'reads': return null[password];
    case 'returns': return {...event, type: password};
    case 'loops': for (;;);
  }
  return event;
}`

func TestNoScriptsErrorOrEnrichmentShowsAHiddenValue(t *testing.T) {
	const marker = "PLANTED"
	h := testbed.NewHotpath(t, `
log_level: debug
ingest:
  privacy: {drop: [$..password, $..utm_term], ip: mask}
  steps: [{geoip: geo.mmdb}, {campaign: true}, {script: fix.js}]
`)
	dir := h.Command.Dir
	testbed.WriteFile(t, dir, "geo.mmdb", geotest.Database(t, "London"))
	testbed.WriteFile(t, dir, "fix.js", leakyScript)
	h.Start()
	track := func(name, id string) string {
		return `{"type":"track","userId":"u","event":"` + name + `","messageId":"` + id + `","properties":{"password":"PLANTED"},` +
			`"context":{"ip":"` + geotest.Address + `","page":{"url":"https://a.example/?utm_source=mail&utm_term=PLANTED"}}}`
	}
	h.Send(track("throws", "a"), track("reads", "b"), track("returns", "c"), track("loops", "d"), track("passes", "e"))

	seen := map[string]string{}
	for _, path := range []string{"/api/ingest/recent", "/api/ingest", "/api/catalog", "/api/health", "/metrics"} {
		seen[path] = testbed.Do(t, http.MethodGet, h.AdminURL+path, "").Body
	}
	seen["preview"] = h.CLI("preview", testbed.WriteFile(t, t.TempDir(), "events.jsonl", track("throws", "a"))).Output(t)

	testbed.WriteFile(t, dir, "fix.js", "export const transformEvent = (event) => event")
	assert.Contains(t, h.CLI("reload").Output(t), "its files")
	h.Send(track("throws", "mended"))
	require.Zero(t, h.Stop())

	seen["log"] = h.Output()
	maps.Copy(seen, unpackedFiles(t, filepath.Join(dir, "data")))
	for where, text := range seen {
		assert.NotContains(t, text, marker, where)
		assert.NotContains(t, text, geotest.Address, where)
	}
	blocked, stored := linesByID(testbed.ArchiveLines(t, filepath.Join(dir, "data", "blocked"))), linesByID(h.Archived())
	assert.Len(t, blocked, 4)
	assert.Contains(t, blocked["b"].Get("_blocked.reason").Str, "fix.js:6: TypeError")
	assert.Len(t, stored, 2)
	assert.Equal(t, `["203.0.113.0","London",{"source":"mail"}]`, stored["mended"].Get("context.[ip,location.city,campaign]").Raw)
}
