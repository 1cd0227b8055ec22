//go:build integration

package console_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"hotpath/internal/testbed"
)

func TestALateDifferenceIsMarkedAndFiguresSayWhatHappened(t *testing.T) {
	t.Parallel()
	// It has 14 KB, and far more once it is indented.
	reply := func(total int) string {
		return fmt.Sprintf(`{"items":[%s{"id":0}],"total":%d}`, strings.Repeat(`{"id":1,"tags":["a","b"]},`, 540), total)
	}
	proxy := testbed.FreeAddress(t)
	h := testbed.StartHotpath(t, fmt.Sprintf(`
ingest: {privacy: {ip: mask}}
carve:
  listen: "%s"
  monolith: "%s"
  routes:
    - {name: list, match: GET /list, to: "%s", shadow: 100}
    - {name: pay, match: POST /pay, to: "%s", percent: 100}
shutdown_timeout: 100ms`, proxy, standIn(t, http.StatusOK, reply(41)), standIn(t, http.StatusOK, reply(42)), standIn(t, http.StatusInternalServerError, "{}")))
	testbed.Do(t, http.MethodGet, "http://"+proxy+"/list", "")
	testbed.Do(t, http.MethodPost, "http://"+proxy+"/pay", "{}")

	b := open(t, h.AdminURL+"/#carve")
	b.shows("summary", "1 difference")
	b.shows(".since", "Counted since")
	b.shows("[data-key=list] .figures", "1 copied; shadow is set to 100%")
	b.shows("[data-key=pay] .figures", "0 copied")
	b.shows("[data-key=pay] .figures", "Failed1got the candidate’s 5xx")
	b.shows("[data-key=pay] .badge", "live\nfailing")
	assert.Zero(t, b.count("[data-key=pay] .badge.good"))

	b.press("summary", "\r")
	b.shows(".differences td", "$.total\n41\n42")
	assert.Contains(t, b.text("mark.cool"), `"total": 41`)
	assert.Contains(t, b.text("mark.accent"), `"total": 42`)
	assert.Less(t, b.count("details[data-key] > .replies > div"), 60, "only the lines around it are shown")
	assert.NotContains(t, b.text("pre"), "X-Forwarded-For", "the privacy settings hide addresses")
	b.photograph("carve")
	b.assertFitsAPhone()
}
