package plan_test

import (
	"log/slog"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/events/spool"
	"hotpath/internal/events/watch/catalog"
	"hotpath/internal/platform/config"
	"hotpath/internal/platform/disk/disktest"
	"hotpath/internal/platform/jsonpath"
	"hotpath/internal/platform/route"
)

func TestWhatTheCatalogSawConformsToItsDraft(t *testing.T) {
	seen := []string{
		track("Paid", `{"price":1,"at":"2026-03-01T09:00:00Z","items":[{"sku":"a"},{"sku":null}],"by":{"a@example.com":1},"phone":"hash"}`),
		`"type":"identify","traits":{"age":1}`, `"type":"page","name":"Home"`,
	}
	for _, odd := range []string{"a: b", "- a", "? a", "<<", "null", "404", "${HOME}", "a #b", "'\"\\", "\n\t\x00\u2028", " a ", "価格😀", "a.b", "*", "[", "a - b", "~"} {
		quoted := string(route.Marshal(odd))
		seen = append(seen, `"type":"track","event":`+quoted+`,"properties":{"":1,`+quoted+`:true}`)
	}

	log, files := slog.New(slog.DiscardHandler), disktest.New()
	events, err := spool.Open(spool.Options{Config: *config.Defaults[spool.Config](), FS: files, Dir: "/spool", Log: log})
	require.NoError(t, err)
	defer events.Close()
	hashesPhone := func(_ string, at jsonpath.Location) bool { return len(at) > 2 && at[1] == "phone" }
	c, err := catalog.Open(catalog.Options{FS: files, File: "/spool/catalog.json", Spool: events, Hides: hashesPhone, Log: log})
	require.NoError(t, err)
	defer c.Close()
	for range 20 {
		for _, members := range seen {
			c.Expect([]spool.Record{{Time: time.Now().UnixMilli(), Data: eventOf(members).Line}})(0)
		}
	}
	report, err := c.Report(t.Context(), catalog.Query{})
	require.NoError(t, err)

	p := load(t, write(t, report.Draft(hashesPhone)))
	for _, members := range seen {
		assert.Empty(t, check(p, members), members)
	}
	assert.Equal(t, []string{
		"properties.at does not meet the plan's format", "properties.items[*].sku must be string or null, not number",
		"properties.by.* must be number, not string", "properties.price is required",
	}, check(p, track("Paid", `{"at":"today","items":[{"sku":1}],"by":{"b@example.com":"1"},"phone":5}`)))
}
