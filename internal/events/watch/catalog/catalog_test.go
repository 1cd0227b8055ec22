package catalog_test

import (
	"fmt"
	"io/fs"
	"log/slog"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/events/spool"
	"hotpath/internal/events/watch/catalog"
	"hotpath/internal/platform/config"
	"hotpath/internal/platform/disk"
	"hotpath/internal/platform/disk/disktest"
	"hotpath/internal/platform/health/healthtest"
	"hotpath/internal/platform/jsonpath"
)

const day, file = 24 * time.Hour, "/data/catalog.json"

// A rig is a catalog and its spool, on a clock that starts at 2000-01-01T00:00:00Z and moves only in a sleep.
type rig struct {
	*catalog.Catalog
	t       *testing.T
	files   *disktest.FS
	spool   *spool.Log
	options catalog.Options
}

func withRig(t *testing.T, test func(r *rig)) {
	synctest.Test(t, func(t *testing.T) {
		r := &rig{t: t, files: disktest.New()}
		log := slog.New(slog.DiscardHandler)
		require.NoError(t, disk.MkdirAll(r.files, "/data"))
		var err error
		r.spool, err = spool.Open(spool.Options{Config: *config.Defaults[spool.Config](), FS: disktest.New(), Dir: "/spool", Log: log})
		require.NoError(t, err)
		defer r.spool.Close()
		r.options = catalog.Options{FS: r.files, File: file, Spool: r.spool, Log: log, Hides: func(string, jsonpath.Location) bool { return false }}
		r.open()
		defer func() { r.Close() }()
		test(r)
	})
}

func (r *rig) open() {
	var err error
	r.Catalog, err = catalog.Open(r.options)
	require.NoError(r.t, err)
	synctest.Wait()
}

func (r *rig) reopenWith(content string) {
	r.Close()
	require.NoError(r.t, disk.Replace(r.files, file, []byte(content)))
	r.open()
}

func track(name, properties string) string {
	return fmt.Sprintf(`{"userId":"u","properties":%s,"event":%q,"type":"track","sourceName":"web"}`, properties, name)
}

func recordsAt(at time.Time, lines []string) (records []spool.Record) {
	for _, line := range lines {
		records = append(records, spool.Record{Time: at.UnixMilli(), Data: []byte(line)})
	}
	return records
}

// store puts lines in the spool, and returns the call that tells the catalog.
func (r *rig) store(lines ...string) (count func()) {
	records := recordsAt(time.Now(), lines)
	var first uint64
	require.NoError(r.t, r.spool.Append(func(g *spool.Group) {
		first = g.NextSeq()
		for _, record := range records {
			g.Add(record)
		}
	}))
	return func() { r.Expect(records)(first) }
}

// saw counts lines that came some time ago, and are in no spool.
func (r *rig) saw(ago time.Duration, lines ...string) {
	r.Expect(recordsAt(time.Now().Add(-ago), lines))(0)
}

func (r *rig) report(q catalog.Query) *catalog.Report {
	report, err := r.Report(r.t.Context(), q)
	require.NoError(r.t, err)
	return report
}

func (r *rig) counts(q catalog.Query) map[string]int64 {
	counts := map[string]int64{}
	for _, e := range r.report(q).Events {
		counts[e.Title()] += e.Count
	}
	return counts
}

func (r *rig) event(name string) catalog.Event {
	events := r.report(catalog.Query{Name: name}).Events
	require.Len(r.t, events, 1, name)
	return events[0]
}

func typesOf(e catalog.Event) map[string]map[string]int64 {
	types := map[string]map[string]int64{}
	for _, p := range e.Properties {
		types[p.Path] = p.Types
	}
	return types
}

func TestItKnowsNamesPathsAndTypesButNoValues(t *testing.T) {
	withRig(t, func(r *rig) {
		r.saw(0,
			track("Paid", `{"price":1,"a.b":null,"items":[{"sku":"SECRET"},{"sku":2}],"to":{"secret@example.com":true}}`),
			`{"type":"track","event":"Paid","properties":{"pric\u0065":"SECRET","items":[]},"sourceName":"web"}`,
			`{"name":"H\u006fme","event":"not this","type":"page","sourceName":"web"}`,
			`{"type":"identify","name":"SECRET","traits":{"plan":"SECRET"},"sourceName":"ios"}`)
		repeats := recordsAt(time.Now(), []string{track("Repeat", "{}")})
		stored := r.Expect(repeats)
		repeats[0].Data = nil
		stored(0)

		assert.Equal(t, map[string]int64{"Paid": 2, "Home": 1, "identify": 1}, r.counts(catalog.Query{}))
		assert.Equal(t, map[string]int64{"identify": 1}, r.counts(catalog.Query{Source: "ios"}))
		assert.Equal(t, map[string]map[string]int64{
			"properties.price": {"number": 1, "string": 1}, `properties["a.b"]`: {"null": 1},
			"properties.items": {"array": 2}, "properties.items[*]": {"object": 2}, "properties.items[*].sku": {"number": 1, "string": 1},
			"properties.to": {"object": 1}, "properties.to.*": {"boolean": 1},
		}, typesOf(r.event("Paid")))
		r.Close()
		assert.Contains(t, string(r.files.Files()[file]), "traits.plan")
		assert.NotContains(t, strings.ToUpper(string(r.files.Files()[file])), "SECRET")
	})
}

func TestDaysAddUpInAnyOrderAndNinetyAreKept(t *testing.T) {
	withRig(t, func(r *rig) {
		rng, want := rand.New(rand.NewPCG(1, 2)), map[string]int64{}
		for range 500 {
			ago := time.Duration(rng.IntN(200)) * day
			r.saw(ago, track("Paid", "{}"))
			if ago < catalog.KeptDays*day {
				want[time.Now().Add(-ago).UTC().Format(time.DateOnly)]++
			}
		}
		r.saw(90*day, track("Gone", "{}"))
		r.saw(3*day, track("Old", "{}"))
		assert.Equal(t, want, r.event("Paid").Days)
		assert.Equal(t, map[string]int64{"Paid": want["2000-01-01"] + want["1999-12-31"]}, r.counts(catalog.Query{Since: time.Now().Add(-time.Hour)}))
		r.Close()
		assert.NotContains(t, string(r.files.Files()[file]), "Gone")
	})
}

func TestCountsStayExactWhenPropertiesAreSampled(t *testing.T) {
	withRig(t, func(r *rig) {
		r.saw(0, slices.Repeat([]string{track("Busy", `{"n":1}`)}, 2000)...)
		assert.False(t, r.event("Busy").IsSampled)
		r.saw(0, append(slices.Repeat([]string{track("Busy", `{"n":"1"}`)}, 1000), track("Rare", `{"n":1}`))...)
		busy := r.event("Busy")
		assert.EqualValues(t, 3000, busy.Count)
		assert.True(t, busy.IsSampled)
		assert.Equal(t, map[string]int64{"number": 2000, "string": 2}, busy.Properties[0].Types)
		assert.Len(t, r.event("Rare").Properties, 1)
	})
}

func TestOnlySoMuchOfASourcesDeepEventsIsRead(t *testing.T) {
	withRig(t, func(r *rig) {
		deep := track("Deep", strings.Repeat(`{"a":`, 60)+`"`+strings.Repeat("x", 100_000)+`"`+strings.Repeat("}", 60))
		r.saw(0, append(slices.Repeat([]string{deep}, 80), strings.Replace(track("Paid", `{"n":1}`), "web", "ios", 1))...)
		assert.EqualValues(t, 80, r.event("Deep").Count)
		assert.EqualValues(t, 6, r.event("Deep").Read)
		assert.Len(t, r.event("Paid").Properties, 1)
	})
}

func TestAFloodOfNamesAndKeysPushesOutNoRealOnes(t *testing.T) {
	withRig(t, func(r *rig) {
		r.saw(2*day, track("Rare", `{"reason":"x"}`))
		const invented = 12_000
		word := func(n int) string { return strings.Map(func(r rune) rune { return r - '0' + 'a' }, fmt.Sprint(n)) }
		for i := range invented {
			ago := time.Duration(invented-i) * time.Millisecond
			line := track("junk "+word(i), `{"a":1,"b":1,"c":1,"d":1,"e":1,"f":1,"g":1,"h":1,"i":1,"j":1,"k":1,"l":1}`)
			r.saw(ago, line, line, track("Rare", `{"`+word(i)+`":1}`))
			if i >= invented/2 && i%100 == 0 {
				r.saw(ago, track("Newcomer", `{}`))
			}
		}
		var total int64
		properties, report := 0, r.report(catalog.Query{})
		for _, e := range report.Events {
			total, properties = total+e.Count, properties+len(e.Properties)
		}
		assert.EqualValues(t, 1+3*invented+60, total)
		assert.LessOrEqual(t, len(report.Events), 4001)
		assert.LessOrEqual(t, properties, 40_000)
		assert.EqualValues(t, 60, r.event("Newcomer").Count)
		assert.LessOrEqual(t, len(r.event("Rare").Properties), 2000)
		assert.Contains(t, typesOf(r.event("Rare")), "properties.reason")
	})
}

func TestAfterACrashEachEventIsCountedOnce(t *testing.T) {
	withRig(t, func(r *rig) {
		r.store(track("A", "{}"))()
		late := r.store(track("B", "{}"), track("B", "{}"))
		r.store(track("C", "{}"))()
		time.Sleep(time.Minute + time.Second)
		saved := string(r.files.Files()[file])
		late()
		r.store(track("A", "{}"))()

		want := map[string]int64{"A": 2, "B": 2, "C": 1}
		for _, content := range []string{saved, "", saved[:50], `{"version":1,"sources":{"web":null}}`} {
			r.reopenWith(content)
			assert.Equal(t, want, r.counts(catalog.Query{}), content)
			r.Close()
			r.open()
			assert.Equal(t, want, r.counts(catalog.Query{}), content)
		}
	})
}

func TestAFileOfVersion1OpensAndANewerOneDoesNot(t *testing.T) {
	fixture, err := os.ReadFile("testdata/version1.json")
	require.NoError(t, err)
	withRig(t, func(r *rig) {
		r.reopenWith(string(fixture))
		e := r.event("Order Completed")
		assert.Equal(t, map[string]int64{"1999-12-30": 600, "2000-01-01": 40}, e.Days)
		assert.Equal(t, map[string]map[string]int64{"properties.price": {"number": 539, "string": 1}, "properties.paid_at": {"string": 40}}, typesOf(e))
		assert.Equal(t, []int64{540, 40, 10}, []int64{e.Read, e.Properties[0].Times, r.event("(other names)").Count})

		r.Close()
		require.NoError(t, disk.Replace(r.files, file, []byte(`{"version":2,"sources":[]}`)))
		_, err := catalog.Open(r.options)
		assert.ErrorContains(t, err, "newer release")
	})
}

func TestAFailedSaveIsReportedAndTriedAgain(t *testing.T) {
	withRig(t, func(r *rig) {
		r.files.SetFault(func(string, string) error { return fs.ErrPermission })
		r.saw(0, track("Paid", "{}"))
		time.Sleep(time.Minute + time.Second)
		assert.Equal(t, []string{"note Catalog"}, healthtest.Findings(r.Assess))
		r.files.SetFault(nil)
		time.Sleep(time.Minute)
		assert.Empty(t, healthtest.Findings(r.Assess))
		assert.Contains(t, string(r.files.Files()[file]), "Paid")
	})
}

func TestChangesShowARelease(t *testing.T) {
	withRig(t, func(r *rig) {
		r.saw(3*day, track("Checkout Begun", "{}"), track("Paid", `{"price":1,"order_id":"a","coupon":null}`))
		r.saw(30*day, track("Long Gone", "{}"))
		r.saw(5*time.Hour, slices.Repeat([]string{track("Pinged", "{}")}, 100)...)
		r.saw(3*day, track("Signed Up", "{}"))
		assert.Empty(t, healthtest.Findings(r.Assess))
		r.saw(0, track("Signed Up", "{}"), track("signed_up", `{"plan":1}`), track("Paid", `{"price":"1","orderId":"a","coupon":"b"}`))

		var changes []string
		for _, c := range r.report(catalog.Query{}).Changes(time.Now().Add(-day)) {
			changes = append(changes, strings.Join(strings.Fields(fmt.Sprintln(c.Kind, c.Name, c.Path, c.From, c.To, c.Like)), " "))
		}
		assert.ElementsMatch(t, []string{
			"type Paid properties.price number string",
			"stopped Checkout Begun", "stopped Paid properties.order_id", "stopped Pinged",
			"new Pinged", "new signed_up", "new Paid properties.orderId",
			"similar signed_up Signed Up", "similar Paid properties.orderId properties.order_id",
		}, changes)

		found := healthtest.Report(r.Assess).Findings
		require.Len(t, found, 1)
		assert.Contains(t, found[0].Message, "1 property type from “web” changed: properties.price of “Paid” from number to string.")
		time.Sleep(61 * time.Minute)
		r.saw(0, track("Paid", `{"price":1}`))
		assert.Empty(t, healthtest.Findings(r.Assess), "the sender is mended")
	})
}
