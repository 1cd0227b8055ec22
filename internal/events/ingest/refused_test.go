package ingest_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"hotpath/internal/platform/disk/disktest"
)

func (n *node) get(t *testing.T, path string) gjson.Result {
	admin, w := http.NewServeMux(), httptest.NewRecorder()
	n.Register(admin)
	admin.ServeHTTP(w, httptest.NewRequest(http.MethodGet, path, nil))
	require.Equal(t, http.StatusOK, w.Code, w.Body.String())
	return gjson.Parse(w.Body.String())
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
