//go:build integration

package console_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"hotpath/internal/testbed"
)

func TestALateDifferenceIsMarkedAndFiguresSayWhatHappened(t *testing.T) {
	t.Parallel()
	// It is too long to keep whole, and every item differs in ways that do not count.
	reply := func(total int) string {
		var items []string
		for i := range 540 {
			items = append(items, fmt.Sprintf(`{"id":%d,"at":%d,"tags":["a","b"]}`, i, total))
		}
		if total == 42 {
			slices.Reverse(items)
		}
		return fmt.Sprintf(`{"items":[%s],"total":%d}`, strings.Join(items, ","), total)
	}
	proxy := testbed.FreeAddress(t)
	h := testbed.StartHotpath(t, fmt.Sprintf(`
ingest: {privacy: {ip: mask}}
carve:
  listen: "%s"
  monolith: ["http://%s", "%s"]
  health: /
  health_interval: 50ms
  routes:
    - {name: list, match: GET /list, to: "%s", shadow: 100, compare: {ignore: [$..at], unordered: [$.items]}}
    - {name: pay, match: POST /pay, to: "%s", percent: 100}
shutdown_timeout: 100ms`, proxy, testbed.FreeAddress(t), standIn(t, http.StatusOK, reply(41)), standIn(t, http.StatusOK, reply(42)), standIn(t, http.StatusInternalServerError, "{}")))
	testbed.Do(t, http.MethodGet, "http://"+proxy+"/list", "")
	testbed.Do(t, http.MethodPost, "http://"+proxy+"/pay", "{}")

	b := open(t, h.AdminURL+"/#carve")
	b.shows("summary", "1 difference")
	b.shows(".since", "Counted since")
	b.shows("[data-key=list] .figures", "1 copied; shadow is set to 100%")
	b.shows("[data-key=pay] .figures", "0 copied")
	b.shows("[data-key=pay] .figures", "Failed1got a 5xx")
	b.shows("[data-key=pay] .badge", "live\nfailing\nup, with errors")
	assert.Zero(t, b.count("[data-key=pay] .badge.good"))

	b.shows("[data-key='The monolith'] .badge", "down\nup")
	b.shows("[data-key='The monolith']", "connection refused")
	b.shows("[data-key=pay] td", "it answered 500")

	b.press("summary", "\r")
	b.shows(".differences td", "$.total\n41\n42")
	assert.Contains(t, b.text("mark.cool"), `"total": 41`)
	assert.Contains(t, b.text("mark.accent"), `"total": 42`)
	assert.Equal(t, 2, b.count("details[data-key] > .replies mark"), "and nothing else is marked")
	assert.Less(t, b.count("details[data-key] > .replies > div"), 60, "only the lines around it are shown")
	assert.NotContains(t, b.text("pre"), "X-Forwarded-For", "the privacy settings hide addresses")
	b.photograph("carve")
	b.assertFitsAPhone()
}
