//go:build integration

package actions

import (
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"hotpath/internal/events/sink/sinktest"
	"hotpath/internal/testbed"
)

func TestCheckNamesEachMistakeWithItsLine(t *testing.T) {
	t.Parallel()
	h := testbed.NewHotpath(t, `ingest:
  actions_package: `+segmentsPackage+`
  sinks:
    - name: a
      url: actions://amplitude
      settings: {apikey: hush-hush}
      subscriptions:
        - {action: log}
        - {action: logEventV2, subscribe: 'event = '}
        - {action: groupIdentifyUser, mapping: {group: x}}
    - {name: b, url: "actions://amplitud"}
    - {name: c, url: "actions://hubspot"}`)
	status, output := h.CLI("check").Run(t)
	assert.Equal(t, 1, status)
	for _, want := range []string{
		`:8: .*settings.apikey: unknown setting.* apiKey`, `:8: .*missing the required field 'secretKey'`, `:10: .*action: must be one of .*logEventV2`,
		`:11: .*subscribe: must be a query`, `:12: .*mapping.group: is no field`, `:12: .*needs group_type`,
		`:13: .*no destination called amplitud`, `subscriptions: is required`, `oauth: needs client_id`,
	} {
		assert.Regexp(t, want, output)
	}
	assert.NotContains(t, output, "hush")
}

func TestCheckSaysWhatToInstall(t *testing.T) {
	t.Parallel()
	h := testbed.NewHotpath(t, `ingest: {sinks: [{name: a, url: "actions://slack"}]}`)
	_, output := h.CLI("check").Run(t)
	assert.Contains(t, output, "hotpath destinations --install")

	h.Command.Env = []string{"HOTPATH_ACTIONS_PACKAGE=" + segmentsPackage, "PATH=" + t.TempDir()}
	_, output = h.CLI("check").Run(t)
	assert.Contains(t, output, "`node` is not on the PATH")

	testbed.WriteFile(t, h.Command.Dir, "package.json", `{"name": "the monolith"}`)
	h.Command.Env = nil
	_, output = h.CLI("destinations", "--install").Run(t)
	assert.Contains(t, output, "another project's")
}

func TestConnectRunsTheDestinationsOwnTestOrSaysThatItHasNone(t *testing.T) {
	t.Parallel()
	receiver := sinktest.StartReceiver(t, func(r sinktest.Request, _ http.Header) int {
		return map[bool]int{true: http.StatusOK, false: http.StatusUnauthorized}[r.Header.Get("X-Pin") == "right"]
	})
	own := ownPackage(t)
	h := testbed.NewHotpath(t, oneSink(own, "echo", receiver.URL, "settings: {pin: right}"))
	assert.Contains(t, h.CLI("check", "--connect").Output(t), "(actions://echo): ok")

	h.Configure(oneSink(own, "echo", receiver.URL, "settings: {pin: wrong}"))
	status, output := h.CLI("check", "--connect").Run(t)
	assert.Equal(t, 1, status)
	assert.Contains(t, output, "401")

	h.Configure(oneSink(own, "oauth", receiver.URL, "oauth: {access_token: token}"))
	assert.Contains(t, h.CLI("check", "--connect").Output(t), "not tested")
}

func TestPreviewShowsRequestsWithoutSecretsAndSendsNone(t *testing.T) {
	t.Parallel()
	receiver := sinktest.StartReceiver(t, sinktest.Always(http.StatusOK))
	h := testbed.NewHotpath(t, oneSink(segmentsPackage, "amplitude", receiver.URL, "settings: {apiKey: "+key+", secretKey: other-secret}"))
	file := testbed.WriteFile(t, h.Command.Dir, "events.jsonl", markedEvent("track", 1, "a")+"\n"+markedEvent("group", 1, "b"))
	output := h.CLI("preview", "--sink", "out", file).Output(t)
	request := gjson.Parse(regexp.MustCompile(`(?m)^\{"method.*`).FindString(output))
	assert.Equal(t, "https://api2.amplitude.com/2/httpapi", request.Get("url").Str)
	assert.Equal(t, `["***","id-61",1767323045000]`, request.Get("body.[api_key,events.0.insert_id,events.0.time]").Raw)
	assert.Contains(t, output, `"withheld":"no subscription matches"`)
	assert.NotContains(t, output, key)
	assert.Empty(t, receiver.Requests())
}

func TestOptOutsConsentImportAndErasureReachADestination(t *testing.T) {
	t.Parallel()
	receiver := sinktest.StartReceiver(t, sinktest.Always(http.StatusOK))
	h := testbed.StartHotpath(t, oneSink(ownPackage(t), "echo", receiver.URL, "privacy: {drop: [$..password]}"))
	h.Send(
		`{"type":"track","userId":"ann","event":"a","messageId":"kept","properties":{"password":"hush"}}`,
		`{"type":"track","userId":"ann","event":"a","integrations":{"Echo (Actions)":false}}`,
		`{"type":"track","userId":"ann","event":"Segment Consent Preference Updated"}`,
		`{"type":"alias","userId":"bob","previousId":"device"}`)
	awaitDelivery(h)
	assert.Equal(t, []float64{1, 1, 2}, []float64{
		h.Metric("hotpath_sink_delivered_events_total"), h.Metric(`hotpath_sink_withheld_events_total{reason="opt_out"`), h.Metric(`hotpath_sink_withheld_events_total{reason="subscription"`),
	})

	h.CLI("import", "--sink", "out", "--source", "default", testbed.WriteFile(t, h.Command.Dir, "old.jsonl", markedEvent("track", 1, "a"))).Output(t)
	assert.Equal(t, []string{"kept", "id-61"}, testbed.MessageIDs(receiver.Lines()))
	assert.NotContains(t, strings.Join(receiver.Lines(), ""), "hush")

	assert.Regexp(t, `out .*requested`, h.CLI("erase", "--user", "ann").Output(t))
	last := receiver.Requests()[len(receiver.Requests())-1]
	assert.Equal(t, `DELETE {"userId":"ann"}`, last.Method+" "+last.Body)

	receiver.Close()
	status, output := h.CLI("erase", "--user", "bob").Run(t)
	assert.Equal(t, 1, status)
	assert.NotRegexp(t, `out .*requested`, output)
}

func TestADestinationIsAskedToDeleteOnlyTheIDThatItKnows(t *testing.T) {
	t.Parallel()
	receiver := sinktest.StartReceiver(t, sinktest.Always(http.StatusOK))
	h := testbed.StartHotpath(t, oneSink(ownPackage(t), "echo", receiver.URL, "privacy: {hash: [$.userId], hash_key: "+strings.Repeat("key-", 10)+"}"))
	h.Send(`{"type":"track","userId":"ann","event":"a"}`)
	awaitDelivery(h)
	known := gjson.Get(receiver.Lines()[0], "userId").String()
	require.Len(t, known, 64)

	h.CLI("erase", "--user", "ann", "--dry-run").Output(t)
	h.CLI("erase", "--user", "ann").Output(t)
	requests := receiver.Requests()
	require.Len(t, requests, 2)
	assert.JSONEq(t, `{"userId":"`+known+`"}`, requests[1].Body)
}

func TestTheDocsExamplesAndASinkToPasteAreValid(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile(testbed.Path("docs/destinations.md"))
	require.NoError(t, err)
	h := testbed.NewHotpath(t, "")
	h.Command.Env = []string{"HOTPATH_ACTIONS_PACKAGE=" + segmentsPackage}
	settings := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindStringSubmatch(string(page))[1:]
	for _, name := range []string{"hubspot", "facebook-conversions-api"} {
		_, sink, _ := strings.Cut(h.CLI("destinations", name).Output(t), "For ingest.sinks:\n")
		settings = append(settings, sink)
	}
	h.Configure(regexp.MustCompile(`\$\{\w+\}`).ReplaceAllString(strings.Join(settings, ""), "value"))
	assert.Contains(t, h.CLI("check").Output(t), "valid")
	assert.Regexp(t, `insert_id +string`, h.CLI("destinations", "amplitude", "logEventV2").Output(t))
}
