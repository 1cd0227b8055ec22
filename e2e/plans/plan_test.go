//go:build unix

package plans

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"hotpath/internal/testbed"
)

func TestAPlanIsDraftedCheckedEnforcedAndMended(t *testing.T) {
	const source = "ingest:\n  steps: [{if: {$.event: Payed}, set: {$.event: Paid}}]\n  sources:\n  - name: web\n    write_key: test-key\n"
	good, drifted, renamed := track("1", "Payed", `{"price":1}`), track("2", "Paid", `{"price":"1"}`), track("3", "paid", `{"price":1}`)
	h := testbed.StartHotpath(t, source)
	dir := h.Command.Dir
	h.Send(good)
	h.CLI("plan", "init", "plan.yaml").Output(t)
	fails := func(args ...string) string {
		status, output := h.CLI(args...).Run(t)
		assert.Equal(t, 1, status, output)
		return output
	}
	assert.Contains(t, fails("plan", "init", "plan.yaml"), "exists already")

	h.Configure(source + "    plan: {file: plan.yaml, unplanned_events: block}")
	h.CLI("reload").Output(t)
	testbed.WriteFile(t, dir, "good.jsonl", good+"\n"+track("4", "Paid", `{"new":1}`))
	testbed.WriteFile(t, dir, "bad.jsonl", strings.Join([]string{drifted, renamed, "{}"}, "\n"))
	testbed.WriteFile(t, dir, "empty.jsonl", "")
	assert.Contains(t, h.CLI("plan", "check", "good.jsonl").Output(t), "2 events conform")
	assert.Regexp(t, `(?s)bad.jsonl:1: Paid: properties.price must be number, not string.*bad.jsonl:2: paid: the event is not in the plan.*3 of 3`,
		fails("plan", "check", "--plan", "plan.yaml", "bad.jsonl"))
	fails("plan", "check", "empty.jsonl")
	fails("plan", "chekc", "good.jsonl")

	h.Send(drifted, renamed)
	assert.EqualValues(t, 1, h.Metric(`hotpath_plan_violations_total{event="Paid",field="properties.price",source="web",type="Invalid Type"}`))
	assert.Contains(t, h.CLI("status").Output(t), "than usual violate its plan")

	drafted, err := os.ReadFile(filepath.Join(dir, "plan.yaml"))
	require.NoError(t, err)
	testbed.WriteFile(t, dir, "plan.yaml", string(drafted)+"  paid: {price: {}}\n")
	assert.Contains(t, fails("reload"), "plan.yaml:7: events.paid: price is no keyword")
	testbed.WriteFile(t, dir, "plan.yaml", string(drafted)+"  paid:\n")
	assert.Contains(t, h.CLI("reload").Output(t), "plan.file (its contents)")
	h.Send(track("5", "paid", `{}`))
	require.Zero(t, h.Stop())
	assert.Equal(t, []string{"1", "2", "5"}, testbed.MessageIDs(h.Archived()))
	assert.Equal(t, "Invalid Type", gjson.Get(h.Archived()[1], "context.protocols.violations.0.type").Str)

	h.CLI("import", "--sink", "archive", "data/blocked").Output(t)
	assert.ElementsMatch(t, []string{"1", "2", "3", "5"}, testbed.MessageIDs(h.Archived()))
}
