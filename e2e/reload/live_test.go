package reload_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"hotpath/internal/live/livetest"
	"hotpath/internal/testbed"
)

func TestLiveDocumentsSecretsAndTokensReloadUnderTheirViewers(t *testing.T) {
	t.Parallel()
	h := testbed.NewHotpath(t, `live: {refresh_tokens: [old], documents: [
  {name: kept, url: "file://a.json", every: 1h}, {name: changed, url: "file://a.json"}, {name: removed, url: "file://a.json"},
  {name: paid, url: "file://a.json", secret: old}]}`)
	testbed.WriteFile(t, h.Command.Dir, "a.json", `"a"`)
	testbed.WriteFile(t, h.Command.Dir, "b.json", `"b"`)
	url := h.Start().URL + "/v1/live/"
	oldToken := "?token=" + livetest.Token("old", time.Hour, "paid")
	viewers := map[string]*livetest.Viewer{}
	for _, name := range []string{"kept", "changed", "removed", "paid"} {
		viewers[name] = livetest.Watch(t, http.DefaultClient, url+name+"/events"+oldToken)
		assert.Equal(t, `"a"`, viewers[name].NextVersion())
	}
	get := func(target string) testbed.Response { return testbed.Do(t, http.MethodGet, url+target, "") }
	refresh := func(token string) int {
		return testbed.Do(t, http.MethodPost, url+"kept/refresh", "", "Authorization", "Bearer "+token).Status
	}

	h.Configure(`live: {refresh_tokens: [new], documents: [
  {name: kept, url: "file://a.json", every: 1h}, {name: changed, url: "file://b.json"}, {name: added, url: "file://b.json"},
  {name: "race-{id}", url: "file://{id}.json"}, {name: paid, url: "file://a.json", secret: new}]}`)
	assert.Contains(t, h.CLI("reload").Output(t), "live.documents[paid].secret")

	assert.Equal(t, `"b"`, viewers["changed"].NextVersion())
	assert.Equal(t, `"b"`, get("added").Body)
	assert.Equal(t, `"b"`, get("race-b").Body)
	assert.Equal(t, http.StatusNotFound, get("removed").Status)
	assert.Equal(t, http.StatusUnauthorized, get("paid"+oldToken).Status)
	assert.Equal(t, `"a"`, get("paid?token="+livetest.Token("new", time.Hour, "paid")).Body)
	for name, code := range map[string]string{"removed": "unknown_document", "paid": "unauthorized"} {
		assert.Contains(t, viewers[name].NextVersion(), code)
		assert.Equal(t, "reconnect", viewers[name].Next()["event"])
		assert.Nil(t, viewers[name].Block())
	}
	testbed.ReplaceFile(t, h.Command.Dir, "a.json", `"c"`)
	assert.Equal(t, http.StatusUnauthorized, refresh("old"))
	assert.Equal(t, http.StatusOK, refresh("new"))
	assert.Equal(t, `"c"`, viewers["kept"].NextVersion())
	assert.NotContains(t, testbed.Do(t, http.MethodGet, h.AdminURL+"/metrics", "").Body, `document="removed"`)

	h.Configure(`fetch: {tokens: [t], stores: [{name: files, url: "file://."}]}`)
	h.CLI("reload").Output(t)
	assert.Equal(t, "refused", viewers["kept"].Next()["event"], "live is off")
}
