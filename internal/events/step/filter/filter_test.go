package filter_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/events/step"
	"hotpath/internal/events/step/consent"
	"hotpath/internal/events/step/filter"
	"hotpath/internal/platform/config"
)

var (
	storage     = consent.Recipient{}
	warehouse   = consent.Recipient{IsWarehouse: true, Names: []string{"crm"}}
	destination = consent.Recipient{IsDestination: true, Names: []string{"crm", "Customer.io"}}
)

func chainOf(t *testing.T, settings string, to consent.Recipient) step.Chain {
	c, doc := new(filter.Config), config.New("", "", nil)
	require.NoError(t, doc.Decode([]byte(settings), c))
	c.Check(doc.Root(), nil)
	require.NoError(t, doc.Err())
	return c.Chain(to)
}

func run(chain step.Chain, line string) (step.Verdict, string) {
	var e step.Event
	e.Reset([]byte(line), 1)
	return chain.Run(&e), string(e.Line)
}

// passes has a y for each chain that passes the line, and otherwise a dash.
func passes(line string, chains ...step.Chain) (marks string) {
	for _, chain := range chains {
		verdict, _ := run(chain, line)
		marks += map[bool]string{true: "y", false: "-"}[verdict == step.Pass]
	}
	return marks
}

func TestStorageWithoutAFilterHasNoStep(t *testing.T) {
	for _, settings := range []string{"{}", "{opt_outs: false, consent: []}"} {
		assert.True(t, chainOf(t, settings, storage).IsEmpty(), settings)
	}
}

func TestAStarInAnEventsNameIsAnyText(t *testing.T) {
	chain := chainOf(t, `events: ["Order *", 'A\*', "404"]`, storage)
	for line, want := range map[string]string{
		`{"type":"track","event":"Order Completed"}`: "y", `{"type":"page","name":"Order Status"}`: "y", `{"type":"page","name":404}`: "y",
		`{"type":"track","event":"A*"}`: "y", `{"type":"track","event":"AB"}`: "-",
		`{"type":"track","event":"Orders","name":"Order Status"}`: "-", `{"type":"identify"}`: "-",
	} {
		assert.Equal(t, want, passes(line, chain), line)
	}
}

func TestOptOuts(t *testing.T) {
	chains := []step.Chain{chainOf(t, "{}", storage), chainOf(t, "{}", warehouse), chainOf(t, "{}", destination), chainOf(t, "opt_outs: false", destination)}
	for integrations, want := range map[string]string{
		`{}`: "yyyy", `null`: "yyyy", `["crm",false]`: "yyyy", `{"other":false,"All":true}`: "yyyy",
		`{"CRM":false}`: "yy-y", `{"crm":true,"customer.io":false}`: "yy-y",
		`{"All":false}`: "yy-y", `{"all":false,"crm":null,"Segment.io":true}`: "yy-y",
		`{"All":false,"crm":true}`: "yyyy", `{"Customer.io":{"a":false},"All":false}`: "yyyy",
		`{"All":true,"Warehouses":{"all":false}}`: "y-yy", `{"Warehouses":false}`: "y-yy", `{"Warehouses":{"all":true}}`: "yyyy",
	} {
		assert.Equal(t, want, passes(`{"type":"page","integrations":`+integrations+`}`, chains...), integrations)
	}
}

func TestConsent(t *testing.T) {
	chains := []step.Chain{
		chainOf(t, "consent: [C4]", storage), chainOf(t, "{consent: [C4], assume_consent: true}", storage),
		chainOf(t, "{}", destination), chainOf(t, "consent: []", destination), chainOf(t, "{}", warehouse),
	}
	for context, want := range map[string]string{
		`{}`: "-yyyy",
		`{"consent":{"categoryPreferences":{"C4":true,"C1":false}}}`:                                      "yyyyy",
		`{"consent":{"categoryPreferences":{"C4":false,"C1":true}}}`:                                      "--yyy",
		`{"consent":{"categoryPreferences":{"C4":false,"C1":false}}}`:                                     "---yy",
		`{"consent":{"categoryPreferences":{}}}`:                                                          "--yyy",
		`{"consentManagement":{"deniedConsentIds":[],"allowedConsentIds":["C4"]}}`:                        "yyyyy",
		`{"consentManagement":{"deniedConsentIds":[],"allowedConsentIds":{"C4":"Ads"}}}`:                  "yyyyy",
		`{"consentManagement":{"deniedConsentIds":["C4"],"allowedConsentIds":[]}}`:                        "---yy",
		`{"consentManagement":{"deniedConsentIds":[],"allowedConsentIds":["C1"]}}`:                        "--yyy",
		`{"consentManagement":{"deniedConsentIds":[],"allowedConsentIds":[]}}`:                            "-yyyy",
		`{"consentManagement":{"deniedConsentIds":["C4"]}}`:                                               "--yyy",
		`{"consentManagement":{"deniedConsentIds":["C1"]}}`:                                               "-yyyy",
		`{"consent":{"categoryPreferences":{"C4":true}},"consentManagement":{"deniedConsentIds":["C4"]}}`: "--yyy",
	} {
		assert.Equal(t, want, passes(`{"type":"page","context":`+context+`}`, chains...), context)
	}
}

func TestAWithdrawalPassesWithNothingButItsIDsTimesAndChoices(t *testing.T) {
	const (
		head       = `{"type":"track","event":"Segment Consent Preference Updated","userId":"u","messageId":"m",`
		tail       = `"timestamp":"t","receivedAt":"r","sourceName":"web"}`
		withdrawal = head + `"properties":{"a":1},"context":{"ip":"192.0.2.1","consent":{"a":1,"categoryPreferences":{"C4":false}}},` + tail
	)
	for _, chain := range []step.Chain{chainOf(t, "consent: [C4]", storage), chainOf(t, "{}", destination)} {
		verdict, line := run(chain, withdrawal)
		assert.Equal(t, step.Pass, verdict)
		assert.Equal(t, head+`"context":{"consent":{"categoryPreferences":{"C4":false}}},`+tail, line)
	}
	assert.Equal(t, "-", passes(withdrawal, chainOf(t, "{consent: [C4], types: [page]}", storage)))
	assert.Equal(t, "-", passes(head+tail, chainOf(t, "consent: [C4]", storage)), "the name alone opens no door")
}
