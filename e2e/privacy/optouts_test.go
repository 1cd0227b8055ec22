package privacy

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/events/sink/sinktest"
	"hotpath/internal/testbed"
)

func TestDestinationsObeyOptOutsAndRefusals(t *testing.T) {
	t.Parallel()
	receive := func() *sinktest.Receiver { return sinktest.StartReceiver(t, sinktest.Always(http.StatusOK)) }
	crm, own, segment, chat := receive(), receive(), receive(), receive()
	sinks := `
  sinks:
    - {name: archive, url: "file://data/events"}
    - {name: crm, url: "` + crm.URL + `", integration: Customer.io, filter: {events: ["Order *", "Segment *"]}}
    - {name: chat, url: "` + chat.URL + `", body: {id: "{{$.messageId}}"}}
    - {name: own, url: "` + own.URL + `", filter: {opt_outs: false, consent: []}}
    - {name: segment, url: "` + segment.URL + `", format: segment}`
	h := testbed.StartHotpath(t, "ingest:"+sinks)
	const refusal = `"context":{"locale":"en","consent":{"categoryPreferences":{"Advertising":false}}}`
	var all []string
	for id, rest := range map[string]string{
		"plain":      `"event":"Order Paid"`,
		"other":      `"event":"Signed Up"`,
		"by-name":    `"event":"Order Paid","integrations":{"customer.io":false}`,
		"from-all":   `"event":"Order Paid","integrations":{"All":false}`,
		"refused":    `"event":"Order Paid",` + refusal,
		"withdrawal": `"event":"Segment Consent Preference Updated",` + refusal,
	} {
		h.Send(`{"type":"track","userId":"u","messageId":"` + id + `",` + rest + `}`)
		all = append(all, id)
	}
	const withheld = "hotpath_sink_withheld_events_total"
	h.WaitFor("the counts", func() bool { return h.Metric(withheld) == 7 })
	for reason, want := range map[string]float64{"filter": 1, "opt_out": 2, "consent": 1} {
		assert.Equal(t, want, h.Metric(withheld+`{reason="`+reason+`",sink="crm"`), reason)
	}
	require.Zero(t, h.Stop())
	assert.ElementsMatch(t, []string{"plain", "withdrawal"}, testbed.MessageIDs(crm.Lines()))
	assert.Equal(t, `{"consent":{"categoryPreferences":{"Advertising":false}}}`, linesByID(crm.Lines())["withdrawal"].Get("context").Raw)
	assert.Len(t, chat.Requests(), 3, "all but from-all, refused and the withdrawal")
	for _, lines := range [][]string{h.Archived(), own.Lines(), segment.Lines()} {
		assert.ElementsMatch(t, all, testbed.MessageIDs(lines))
	}

	for settings, problem := range map[string]string{
		"ingest:\n  privacy: {drop: [integrations]}" + sinks:                      "sinks[1].filter.opt_outs: cannot be read",
		"ingest:\n  privacy: {drop: [context]}" + sinks:                           "sinks[1].filter.consent: cannot be read",
		`ingest: {sinks: [{name: a, url: "file://a", integration: Amplitude}]}`:   "only for a destination",
		`ingest: {sinks: [{name: a, url: "file://a", filter: {opt_outs: true}}]}`: "only for a destination",
	} {
		h.Configure(settings)
		status, output := h.CLI("check").Run(t)
		assert.Equal(t, 1, status)
		assert.Contains(t, output, problem)
	}
}
