package live_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"hotpath/internal/live"
)

func TestOneStreamCarriesManyDocumentsWithPatchesAndResumption(t *testing.T) {
	runRaces(t, nil, func(t *testing.T, f *fixture) {
		f.store("race-1", counted(1))
		v := f.watchMany("patch=1&name=race-1&name=race-2&name=race-1")
		assert.Equal(t, []string{
			`snapshot {"name":"race-1","document":` + counted(1) + `}`, `snapshot {"name":"race-2","document":[2]}`,
			`status {"name":"race-1","stale":false}`, `status {"name":"race-2","stale":false}`,
		}, v.take())
		id := func(name string) string { return strings.Trim(f.poll(name).header.Get("ETag"), `"`) }
		resume := "patch=1&name=race-1:" + id("race-1") + "&name=race-2:" + id("race-2")

		f.store("race-1", counted(2))
		f.store("race-2", `[`)
		pass(time.Second)
		news := []string{`patch {"name":"race-1","patch":[{"op":"replace","path":"/n","value":2}]}`, `status {"name":"race-2","stale":true}`}
		assert.Equal(t, news, v.take())
		assert.Equal(t, append(news, `status {"name":"race-1","stale":false}`), f.watchMany(resume).take())
		assert.Contains(t, f.watchMany(resume, "Last-Event-ID", id("race-1")).take()[0], "snapshot", "EventSource repeats an old URL")
		assert.Equal(t, 3, f.Status().Viewers)
	})
}

func TestANameThatCannotBeServedDoesNotSpoilTheStream(t *testing.T) {
	runRaces(t, nil, func(t *testing.T, f *fixture) {
		v := f.watchMany("name=race-1&name=race-9&name=other%0A")
		assert.Contains(t, v.greeting, "event: refused\n"+`data: {"name":"other\n","error":{"code":"unknown_document"`)
		assert.Contains(t, v.take(), `status {"name":"race-9","stale":true,"no_version":true,"missing":true}`)

		f.store("race-9", `[9]`)
		pass(time.Second)
		assert.Equal(t, []string{`snapshot {"name":"race-9","document":[9]}`, `status {"name":"race-9","stale":false}`}, v.take())

		for query, status := range map[string]int{"name=other": 404, "": 400, strings.Repeat("name=race-1&", 501): 400} {
			assert.Equal(t, status, f.do(http.MethodGet, "/v1/live-events?"+query).Status)
		}
		assert.Equal(t, 1, f.Status().Viewers)
	})
}

func TestLargeAndSmallDocumentsShareAStreamAndNoneIsStarved(t *testing.T) {
	runRaces(t, nil, func(t *testing.T, f *fixture) {
		large := func(n int) string { return fmt.Sprintf(`"%d%s"`, n, strings.Repeat("x", 100_000)) }
		f.store("race-1", large(0))
		v := f.watchMany("name=race-1&name=race-2")
		var sent strings.Builder
		for n := 1; n <= 4; n++ { // race-1 changes faster than the client takes it.
			sent.Write(v.Next())
			if n == 1 {
				assert.Empty(t, v.Farewell(), "it would be read as part of the document")
			}
			f.store("race-1", large(n))
			pass(time.Second)
		}
		assert.Contains(t, sent.String(), `data: {"name":"race-1","document":`+large(0)+"}\n\nevent: snapshot")
		assert.Contains(t, sent.String(), `data: {"name":"race-2","document":[2]}`)
	})
}

func TestMaxOldSizeHoldsForAPatternAsAWhole(t *testing.T) {
	runRaces(t, func(c *live.Config) { c.Documents[0].MaxOldSize = 1_050_000 }, func(t *testing.T, f *fixture) {
		var stalled []*viewer
		for i := range 10 {
			name := fmt.Sprint("race-", i)
			f.store(name, `"`+strings.Repeat("x", 100_000)+`"`)
			v := f.watchMany("name=" + name)
			v.Next()
			stalled = append(stalled, v)
			f.store(name, `{}`)
			pass(time.Second)
		}
		for i, v := range stalled {
			assert.Equal(t, i < 7, v.cuts.Load() == 1, i)
		}
	})
}
