package watch_test

import (
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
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

func watchLines(t *testing.T, lines ...string) *http.ServeMux {
	log, err := spool.Open(spool.Options{Config: *config.Defaults[spool.Config](), FS: disktest.New(), Dir: "/spool", Log: slog.New(slog.DiscardHandler)})
	require.NoError(t, err)
	t.Cleanup(func() { log.Close() })
	require.NoError(t, log.Append(func(group *spool.Group) {
		for _, line := range lines {
			group.Add(spool.Record{Data: []byte(line)})
		}
	}))
	admin := http.NewServeMux()
	watch.Register(admin, watch.Options{Spool: log})
	return admin
}

func TestPagesOfASearchHaveEveryMatchOnce(t *testing.T) {
	var events, want []string
	for i := range 1500 {
		user, id := fmt.Sprint("u", i%3), fmt.Sprint("m", i)
		events = append(events, testbed.Track(user, id))
		if user == "u1" && i >= 100 {
			want = append(want, id)
		}
	}
	admin := watchLines(t, events...)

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

func TestASearchFindsExamplesOfWhatTheCatalogLists(t *testing.T) {
	long := strings.Repeat("n", 200)
	admin := watchLines(t,
		`{"type":"track","event":"a","properties":{"price":1,"items":[{"sku":"x"}],"a.b":null,"by":{"ann@example.com":1}},"sourceName":"web"}`,
		`{"type":"track","event":"`+long+`er","properties":{"price":"1","priced":1},"sourceName":"web"}`,
		`{"type":"track","event":"c","context":{"protocols":{"violations":[{"field":"properties.price"}],"omitted":["debug"]}},"sourceName":"web"}`,
		`{"type":"track","event":"d","_blocked":{"reason":"properties.id is required; properties.price must be number"},"sourceName":"web"}`,
	)
	for query, want := range map[string]string{
		"property=properties.price":                      "[1,2]",
		"property=properties.price&property_type=string": "[2]",
		"property=properties.items[*].sku":               "[1]",
		"property=properties[%22a.b%22]":                 "[1]",
		"property=properties.by.*":                       "[1]",
		"property=properties.pric":                       "[]",
		"violation=properties.price":                     "[3,4]",
		"violation=properties.debug":                     "[3]",
		"violation=properties.i":                         "[]",
		"blocked=true":                                   "[4]",
		"name=" + long + "%E2%80%A6":                     "[2]",
	} {
		assert.Equal(t, want, get(t, admin, "/api/ingest/search?"+query).Get("stored.#.seq").Raw, query)
	}
}
