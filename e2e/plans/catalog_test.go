//go:build unix

// Package plans follows a data engineer from the catalog to a tracking plan, with the real binary.
package plans

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"hotpath/internal/testbed"
)

func track(id, name, properties string) string {
	return fmt.Sprintf(`{"type":"track","userId":"u","messageId":%q,"event":%q,"properties":%s}`, id, name, properties)
}

func TestTheCatalogOutlastsAKillAndForgetsWhatANewRuleHides(t *testing.T) {
	const settings = "ingest:\n  sources: [{name: web, write_key: test-key}]\n"
	h := testbed.StartHotpath(t, settings)
	h.Send(track("1", "Paid", `{"price":1,"by":{"Ann":1}}`), track("2", "Paid", `{"price":2}`), track("3", "Odd\n", `{}`))
	require.Zero(t, h.Stop())
	h.Start().Send(track("2", "Paid", `{"price":2}`), track("4", "Paid", `{"price":"3"}`))
	h.Kill()

	for _, isRunning := range []bool{false, true} {
		if isRunning {
			h.Start()
		}
		paid := gjson.Get(h.CLI("catalog", "--json", "--since", "1h").Output(t), `events.#(name="Paid")`)
		assert.JSONEq(t, `["web","track",3,{"number":2,"string":1}]`, paid.Get(`[source,type,count,properties.#(path="properties.price").types]`).Raw)
	}
	assert.Regexp(t, `web +track +Odd\\u000a +1 `, h.CLI("catalog").Output(t))
	assert.Regexp(t, `(?s)properties.by.Ann .*properties.price +number 2, string 1 `, h.CLI("catalog", "Paid").Output(t))
	assert.Regexp(t, `Paid +properties.price +changed type from number to string`, h.CLI("catalog", "--changes").Output(t))
	assert.Contains(t, h.CLI("status").Output(t), "warning: 1 property type from “web” changed")
	status, output := h.CLI("catalog", "Payed").Run(t)
	assert.Equal(t, 1, status, output)

	h.Configure(settings + "  privacy: {drop: [$.properties.by]}")
	h.CLI("reload").Output(t)
	assert.NotContains(t, h.CLI("catalog", "Paid").Output(t), "Ann")
	require.Zero(t, h.Stop())
	saved, err := os.ReadFile(filepath.Join(h.Command.Dir, "data", "catalog.json"))
	require.NoError(t, err)
	assert.NotContains(t, string(saved), "Ann")
}
