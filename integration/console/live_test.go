//go:build integration

package console_test

import (
	"net/http"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"hotpath/internal/testbed"
)

func TestLiveNamesTheDocumentsThatAreBrokenStaleOrWithdrawn(t *testing.T) {
	t.Parallel()
	h := testbed.NewHotpath(t, `live: {documents: [{name: "race-{id}", url: "file://{id}.json", every: 50ms, withdraw_after: 0s}]}`)
	testbed.WriteFile(t, h.Command.Dir, "1.json", "{}")
	called := testbed.WriteFile(t, h.Command.Dir, "2.json", "{}")
	testbed.WriteFile(t, h.Command.Dir, "3.json", "{")
	b := open(t, h.Start().AdminURL)
	b.visit("Live")
	testbed.Do(t, http.MethodGet, h.URL+"/v1/live?name=race-1&name=race-2", "")
	b.shows(".badge", "current")

	testbed.Do(t, http.MethodGet, h.URL+"/v1/live/race-3", "")
	b.shows(".badge", "some failing")
	b.shows("tr", "race-3503: no version")
	require.NoError(t, os.Remove(called))
	testbed.ReplaceFile(t, h.Command.Dir, "1.json", "")
	b.shows("tr", "race-2404: withdrawn")
	b.shows("tr", "race-1a stale version")
	b.assertFitsAPhone()
}
