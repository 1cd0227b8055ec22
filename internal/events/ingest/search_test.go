package ingest_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"hotpath/internal/platform/disk/disktest"
	"hotpath/internal/testbed"
)

func (n *node) get(t *testing.T, path string) gjson.Result {
	admin, w := http.NewServeMux(), httptest.NewRecorder()
	n.Register(admin)
	admin.ServeHTTP(w, httptest.NewRequest(http.MethodGet, path, nil))
	require.Equal(t, http.StatusOK, w.Code, w.Body.String())
	return gjson.Parse(w.Body.String())
}

func TestPagesOfASearchHaveEveryMatchOnce(t *testing.T) {
	n := start(t, disktest.New(), withSources)
	var events, want []string
	for i := range 1500 {
		user, id := fmt.Sprint("u", i%3), fmt.Sprint("m", i)
		events = append(events, testbed.Track(user, id))
		if user == "u1" && i >= 100 {
			want = append(want, id)
		}
	}
	n.post("/v1/batch", testbed.Batch(events...))

	var found []string
	for until, isComplete := int64(9999), false; !isComplete; {
		page := n.get(t, fmt.Sprint("/api/ingest/search?user=u1&after=100&until=", until))
		var ids []string
		for _, id := range page.Get("stored.#.event.messageId").Array() {
			ids = append(ids, id.Str)
		}
		require.LessOrEqual(t, len(ids), 200)
		found = slices.Concat(ids, found)
		until, isComplete = page.Get("after").Int(), page.Get("complete").Bool()
	}
	assert.Equal(t, want, found)
}

func TestAFloodOfRefusalsDoesNotPushOutARareOne(t *testing.T) {
	n := start(t, disktest.New(), withSources)
	n.post("/v1/page", `{"userId":"u"}`)
	for i := range 300 {
		n.post("/v1/track", fmt.Sprintf(`{"writeKey":"secret-%d"}`, i))
	}
	refused := n.get(t, "/api/ingest/rejected").Get("refused")
	assert.ElementsMatch(t, []any{"/v1/track", "/v1/page"}, refused.Get("#.route").Value())
	assert.EqualValues(t, 300, refused.Get(`#(code=="unknown_write_key").count`).Int())
	assert.NotContains(t, refused.Raw, "secret")
}
