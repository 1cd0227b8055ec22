package console_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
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
}
