//go:build integration

package console_test

import (
	"net/http"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/testbed"
)

func TestAnAnalystFollowsTheDemosEventsByKeyboard(t *testing.T) {
	t.Parallel()
	d := testbed.StartDemo(t, t.TempDir())
	// The demo sends all of these too, but at random.
	server := regexp.MustCompile(`curl http://(\S+)/v1/track`).FindStringSubmatch(d.Output())[1]
	require.Equal(t, http.StatusOK, testbed.Do(t, http.MethodPost, "http://demo:@"+server+"/v1/batch", `{"batch":[
		{"type":"track","userId":"u","event":"Subscribed","properties":{"plan":"Solo","revenue":"free"}},
		{"type":"track","userId":"u","event":"Subscribed","properties":{"plan":"Solo","revenue":1}},
		{"type":"track","userId":"u","event":"Subscribed","properties":{"plan":"Student","revenue":1},"context":{"consent":{"categoryPreferences":{"Advertising":true}}}}
	]}`).Status)

	b := open(t, d.AdminURL+"/#catalog")
	b.shows(`[data-key="What changed"]`, "like “Article Shared”")
	b.shows(`[data-key="What changed"]`, "properties.revenue number → string")
	b.shows(`[data-key="What changed"]`, "Article Sharedmobilestopped")
	b.shows(`[data-key="Tracking plan"]`, "from web, kept from the usual sinks")
	assert.Greater(t, eval[int](b, "document.querySelector('.spark path').getAttribute('d').split('M').length"), 28, "a bar for each day")
	b.photograph("catalog")
	b.assertFitsAPhone()

	b.follow(`[data-key="Tracking plan"] td .examples`)
	b.shows(".chip", "Violates the plan at properties.revenue")
	b.follow("#stored summary")
	b.shows("#stored [open]", "Blocked: properties.revenue must be number")
	b.photograph("examples")
	b.follow(".chip")
	b.shows("#stored .type", "track")

	b.visit("Catalog")
	b.follow(`[data-key="Source web"] a.name[href*=Subscribed]`)
	b.shows("[data-key=Properties]", "properties.coupon")
	assert.Equal(t, "MAIN", eval[string](b, "document.activeElement.tagName"))
	b.photograph("event")
	b.assertFitsAPhone()
	b.follow(`.types a[href*="property_type=string"]`)
	b.shows("#stored .type", "blocked")
	assert.NotContains(t, b.text("#stored .type"), "track")

	b.visit("Pipeline")
	for _, want := range []string{"discarded", "changed", "blocked", "withheld for consent", "withheld by its filter", "set aside"} {
		b.shows(".flow .tally", want)
	}
	b.shows(".sources .way.accent", "/s")
	b.follow(".flow button[name=ads]")
	assert.Equal(t, "sink", eval[string](b, "document.activeElement.id"))
	b.follow("#set-aside summary")
	b.shows("#set-aside [open]", "422")
	assert.Contains(t, b.copied("#set-aside"), `"plan":"Student"`)
	b.photograph("pipeline")
	b.assertFitsAPhone()
	b.follow("#sink .heading button")
	assert.Equal(t, "ads", eval[string](b, "document.activeElement.name"))
}
