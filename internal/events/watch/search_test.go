package watch_test

import (
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"hotpath/internal/events/spool"
	"hotpath/internal/events/watch"
	"hotpath/internal/platform/config"
	"hotpath/internal/platform/disk/disktest"
	"hotpath/internal/testbed"
)

func get(t *testing.T, admin *http.ServeMux, path string) gjson.Result {
	w := httptest.NewRecorder()
	admin.ServeHTTP(w, httptest.NewRequest(http.MethodGet, path, nil))
	require.Equal(t, http.StatusOK, w.Code, w.Body.String())
	return gjson.Parse(w.Body.String())
}

func TestPagesOfASearchHaveEveryMatchOnce(t *testing.T) {
	log, err := spool.Open(spool.Options{Config: *config.Defaults[spool.Config](), FS: disktest.New(), Dir: "/spool", Log: slog.New(slog.DiscardHandler)})
	require.NoError(t, err)
	defer log.Close()
	admin := http.NewServeMux()
	watch.Register(admin, watch.Options{Spool: log})
	var events, want []string
	for i := range 1500 {
		user, id := fmt.Sprint("u", i%3), fmt.Sprint("m", i)
		events = append(events, testbed.Track(user, id))
		if user == "u1" && i >= 100 {
			want = append(want, id)
		}
	}
	require.NoError(t, log.Append(func(group *spool.Group) {
		for _, line := range events {
			group.Add(spool.Record{Data: []byte(line)})
		}
	}))

	var found []string
	for until, isComplete := int64(9999), false; !isComplete; {
		page := get(t, admin, fmt.Sprint("/api/ingest/search?user=u1&after=100&until=", until))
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
