package ingest_test

import (
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"hotpath/internal/events/erase/erased"
	"hotpath/internal/events/ingest"
	"hotpath/internal/platform/disk"
	"hotpath/internal/platform/disk/disktest"
)

func eraseUser(t *testing.T, list *erased.Store, user string) {
	change := list.List().NewChange(time.Now(), func(id string) []string { return []string{id} })
	change.Erase(erased.User, user)
	require.NoError(t, list.Merge(change.List()))
}

func TestAnErasureLeavesOtherUsersRejectionsInMemory(t *testing.T) {
	list, err := erased.Open(disktest.New(), "/data")
	require.NoError(t, err)
	n, kept := startKeeping(t, func(o *ingest.Options) { o.Erased = list })
	admin := http.NewServeMux()
	n.Register(admin)
	padding := `"note":"` + strings.Repeat("x", 2100) + `"`
	sendInvalid := func(user string) {
		n.post("/v1/track?writeKey=test-key", `{`+padding+`,"userId":"`+user+`"}`)
		n.post("/v1/track?writeKey=test-key", `{"userId":"`+user+`",`)
		n.post("/v1/batch?writeKey=test-key", `{"batch":[{}],"context":{"traits":{"userId":"`+user+`"}}}`)
		n.post("/v1/track?writeKey=test-key", `{`+padding+`,"userId":"`+user+`",`) // Too little is in memory to tell.
	}
	sendInvalid("ann")
	sendInvalid("bob")
	eraseUser(t, list, "ann")
	_, err = n.options.Rejected.Seal()
	require.NoError(t, err)

	before := kept()
	sendInvalid("ann")
	assert.JSONEq(t, `[{"withheld_bytes":16},{"withheld_bytes":2126}]`, gjson.Get(strings.TrimPrefix(kept(), before), "..#.{body,envelope,withheld_bytes}").Raw)
	n.post("/v1/track?writeKey=test-key", `{"userId":"carol"}`)
	w := httptest.NewRecorder()
	admin.ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/api/ingest/rejected", nil))
	assert.Equal(t, "[2,5,6,7,9,10,11]", gjson.Get(w.Body.String(), "rejected.#.seq").Raw)
	assert.Equal(t, "[2,6,9,10]", gjson.Get(w.Body.String(), "rejected.#(rejected.withheld_bytes>0)#.seq").Raw)
	assert.NotContains(t, w.Body.String(), "ann")
}

func TestAProcessThatHasLeftTheFolderKeepsNoBodyOnceAnErasureHasBegun(t *testing.T) {
	for name, begin := range map[string]func(dataDir string, successors *erased.Store){
		"the list has changed": func(_ string, successors *erased.Store) { eraseUser(t, successors, "ann") },
		"the command is running": func(dataDir string, _ *erased.Store) {
			unlock, err := disk.Lock(t.Context(), erased.Dir(dataDir), 0, slog.New(slog.DiscardHandler))
			require.NoError(t, err)
			t.Cleanup(func() { _ = unlock() })
		},
	} {
		for _, hadList := range []bool{false, true} {
			dataDir := t.TempDir()
			successors, err := erased.Open(disk.OS, dataDir)
			require.NoError(t, err)
			if hadList {
				eraseUser(t, successors, "earlier")
			}
			n, kept := startKeeping(t)
			n.options.Rejected.LeaveFolder(erased.NewGuard(dataDir))
			n.post("/v1/track?writeKey=test-key", `{"userId":"bob"}`)
			begin(dataDir, successors)
			n.post("/v1/batch?writeKey=test-key", `{"batch":[{"userId":"ann"}],"context":{"name":"Ann"}}`)
			assert.JSONEq(t, `[{"body":"{\"userId\":\"bob\"}"},{"withheld_bytes":16}]`, gjson.Get(kept(), "..#.{body,envelope,withheld_bytes}").Raw, name)
		}
	}
}
