//go:build integration

package lake

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/testbed"
)

var (
	monday      = time.Date(2024, time.February, 26, 0, 0, 0, 0, time.UTC)
	funnelSteps = []string{"Product Viewed", "Checkout Started", "Order Completed"}
)

// A week is made-up events, and the answers that were counted while they were made.
type week struct {
	*rand.Rand
	events []string

	cents      [7]int
	unreadable [7]int
}

func makeWeek(events int) *week {
	w := &week{Rand: rand.New(rand.NewPCG(7, 7))}
	for i := range events {
		w.add(i, 7*24*time.Hour/time.Duration(events)*time.Duration(i))
	}
	return w
}

func (w *week) add(id int, at time.Duration) {
	day, person := int(at/(24*time.Hour)), w.IntN(30000)
	kind, properties := `"type":"page"`, `"path":"/"`
	if step := w.IntN(5); step < len(funnelSteps) {
		kind = fmt.Sprintf(`"type":"track","event":%q`, funnelSteps[step])
		properties = w.drifting(day)
		if funnelSteps[step] == "Order Completed" {
			properties += `,"revenue":` + w.revenue(day)
		}
	}
	zone := time.FixedZone("", 3600*(person%24-11))
	w.events = append(w.events, fmt.Sprintf(`{%s,"messageId":"m%d",%s,"timestamp":%q,"properties":{%s}}`,
		kind, id, identity(person), monday.Add(at).In(zone).Format(time.RFC3339Nano), properties))
}

// identity leaves a third of the people anonymous, in each of the ways that SDKs say so.
func identity(person int) string {
	anonymous := fmt.Sprintf(`"anonymousId":"device-%d"`, person)
	switch person % 9 {
	case 0:
		return anonymous
	case 1:
		return anonymous + `,"userId":null`
	case 2:
		return anonymous + `,"userId":""`
	case 3:
		return fmt.Sprintf(`"userId":%d`, person)
	}
	return anonymous + fmt.Sprintf(`,"userId":"user-%d"`, person)
}

// drifting returns properties that a new release of the app changes on most days.
func (w *week) drifting(day int) string {
	releases := []string{
		`"sku":850,"plan":"pro"`, `"sku":"sku-850","plan":"pro"`, `"sku":[850],"Plan":"free"`, `"sku":null,"plan":{"name":"pro"}`,
		`"plan":"pro","Plan":"free","":1`, `"big":18446744073709551617`, `"coupon":"WELCOME","plan":true`,
	}
	return releases[w.IntN(day+1)]
}

// revenue is whole on Monday, gains cents on Tuesday, and from Thursday may be text.
func (w *week) revenue(day int) string {
	cents := 100 * (1 + w.IntN(200))
	if day >= 1 {
		cents += w.IntN(100)
	}
	if day >= 4 && w.IntN(50) == 0 {
		w.unreadable[day]++
		return []string{`"unknown"`, "null", `{"amount":1}`, `""`}[w.IntN(4)]
	}
	w.cents[day] += cents
	amount := strings.TrimSuffix(money(cents), ".00")
	if day >= 3 && w.IntN(3) == 0 {
		return `"` + amount + `"`
	}
	return amount
}

func money(cents int) string { return fmt.Sprintf("%d.%02d", cents/100, cents%100) }

// dailyRevenue is the answer to the query in docs/lake.md.
func (w *week) dailyRevenue() string {
	var rows []string
	for day, cents := range w.cents {
		rows = append(rows, fmt.Sprintf("%s\t%s\t%d", monday.AddDate(0, 0, day).Format(time.DateOnly), money(cents), w.unreadable[day]))
	}
	return strings.Join(rows, "\n")
}

const postgresRevenue = "SELECT timestamp::date, round(sum(revenue), 2), count(*) - count(revenue) FROM web.order_completed GROUP BY 1 ORDER BY 1"

func TestAWeekOfDriftingEventsGivesTheSameRightAnswersEverywhere(t *testing.T) {
	t.Parallel()
	w := makeWeek(200_000)
	chdb := testbed.StartChdb(t)
	database := chdb.NewDatabase(t)
	warehouse := testbed.StartPostgres(t).NewDatabase(t)
	others := []string{clickHouseSink(chdb.URL(database)) + ", timeout: 1m", `name: postgres, url: "` + warehouse.URL + `"`}
	h := testbed.NewHotpath(t, withSinks(append(others, jsonLinesSink, parquetSink)...))
	deliverAll(t, h, w.events)

	// Some SDKs retried, and reached a second node.
	second := testbed.NewHotpath(t, strings.ReplaceAll(withSinks(append(others, jsonLinesSink, parquetSink)...), "file://", "file://"+h.Command.Dir+"/"))
	deliverAll(t, second, slices.Concat(w.events[:500], w.events[150_000:151_500]))

	readers := everyReader(t, chdb, h, database)
	require.Equal(t, "202000", readers[1].query(t, "SELECT count(*) FROM events"))
	want := w.dailyRevenue()
	for _, r := range readers {
		assert.Equal(t, want, r.documented(t, "Revenue"), r.name)
	}
	assert.Equal(t, want, strings.ReplaceAll(warehouse.Text(postgresRevenue), "|", "\t"), "Postgres")
}
