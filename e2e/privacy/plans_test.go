package privacy

import (
	"fmt"
	"maps"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/testbed"
)

// A plan sees events before privacy does, and both it and the catalog report keys.
func TestAHiddenValueOrKeyIsInNoCatalogAndNoViolation(t *testing.T) {
	const plan = `
events:
  Paid:
    additionalProperties: false
    properties:
      email: {format: email, enum: [a], pattern: "^a$"}
      contacts: {additionalProperties: {type: number}}
      scores: {properties: {a: {}}, patternProperties: {"^b": {}}, additionalProperties: false, propertyNames: {maxLength: 1}}
page: {required: [url]}
`
	const properties = `{"only_here":1,"email":"PLANTED","contacts":{"PLANTED":"PLANTED"},"scores":{"PLANTED":1},"planted_key":1}`
	for _, controls := range []string{"violations: allow", "violations: omit, unplanned_properties: omit", "violations: block"} {
		h := testbed.NewHotpath(t, fmt.Sprintf(`
ingest:
  privacy: {drop: [$.properties.contacts, $.properties.planted_key], hash: [$..email, $.properties.scores, $.name], hash_key: k}
  sources: [{name: web, write_key: test-key, plan: {file: plan.yaml, %s}}]
  sinks: [{name: partner, url: "file://partner", privacy: {drop: [$..only_here]}}]`, controls))
		testbed.WriteFile(t, h.Command.Dir, "plan.yaml", plan)
		h.Start().Send(`{"type":"track","userId":"u","event":"Paid","properties":`+properties+`}`, `{"type":"page","userId":"u","name":"PLANTED"}`)

		seen := map[string]string{"draft": h.CLI("plan", "init").Output(t)}
		for _, path := range []string{"/api/catalog", "/api/health", "/api/ingest/recent", "/metrics"} {
			seen[path] = testbed.Do(t, http.MethodGet, h.AdminURL+path, "").Body
		}
		require.Zero(t, h.Stop())
		seen["log"] = h.Output()
		maps.Copy(seen, unpackedFiles(t, filepath.Join(h.Command.Dir, "data")))
		for where, text := range seen {
			assert.NotContains(t, strings.ToUpper(text), "PLANTED", "%s with %s", where, controls)
		}
		assert.NotContains(t, seen["/metrics"], "only_here", "the findings would take it to the sink")
		assert.Contains(t, seen["/metrics"], `field="properties.contacts`)
		assert.Contains(t, seen[filepath.Join(h.Command.Dir, "data", "catalog.json")], "Paid")
	}
}
