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

	people     [7]map[int]bool
	cents      [7]int
	unreadable [7]int
	// reached has how many of funnelSteps each person has taken in order.
	reached map[int]int
}

func makeWeek(events int) *week {
	w := &week{Rand: rand.New(rand.NewPCG(7, 7)), reached: map[int]int{}}
	for day := range w.people {
		w.people[day] = map[int]bool{}
	}
	for i := range events {
		w.add(i, 7*24*time.Hour/time.Duration(events)*time.Duration(i))
	}
	return w
}

func (w *week) add(id int, at time.Duration) {
	day, person := int(at/(24*time.Hour)), w.IntN(30000)
	w.people[day][person] = true
	kind, properties := `"type":"page"`, `"path":"/"`
	if step := w.IntN(5); step < len(funnelSteps) {
		kind = fmt.Sprintf(`"type":"track","event":%q`, funnelSteps[step])
		properties = w.drifting(day)
		if w.reached[person] == step {
			w.reached[person]++
		}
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

// answers are by the headings of docs/lake.md.
func (w *week) answers() map[string]string {
	var users, revenue []string
	for day := range w.people {
		date := monday.AddDate(0, 0, day).Format(time.DateOnly)
		users = append(users, fmt.Sprintf("%s\t%d", date, len(w.people[day])))
		revenue = append(revenue, fmt.Sprintf("%s\t%s\t%d", date, money(w.cents[day]), w.unreadable[day]))
	}
	var funnel [3]int
	for _, steps := range w.reached {
		for step := range steps {
			funnel[step]++
		}
	}
	return map[string]string{
		"Daily users": strings.Join(users, "\n"),
		"A funnel":    fmt.Sprintf("%d\t%d\t%d", funnel[0], funnel[1], funnel[2]),
		"Revenue":     strings.Join(revenue, "\n"),
	}
}

const postgresPerson = "coalesce(nullif(user_id, ''), anonymous_id)"

var postgresQueries = map[string]string{
	"Daily users": `SELECT timestamp::date, count(DISTINCT ` + postgresPerson + `) FROM (
		SELECT timestamp, user_id, anonymous_id FROM web.tracks UNION ALL SELECT timestamp, user_id, anonymous_id FROM web.pages
	) events GROUP BY 1 ORDER BY 1`,
	"A funnel": `WITH
		viewed AS (SELECT ` + postgresPerson + ` AS person, min(timestamp) AS since FROM web.product_viewed GROUP BY 1),
		started AS (SELECT person, min(timestamp) AS since FROM web.checkout_started
			JOIN viewed ON person = ` + postgresPerson + ` AND timestamp >= since GROUP BY 1),
		ordered AS (SELECT DISTINCT person FROM web.order_completed JOIN started ON person = ` + postgresPerson + ` AND timestamp >= since)
		SELECT (SELECT count(*) FROM viewed), (SELECT count(*) FROM started), (SELECT count(*) FROM ordered)`,
	"Revenue": `SELECT timestamp::date, round(sum(revenue), 2), count(*) - count(revenue) FROM web.order_completed GROUP BY 1 ORDER BY 1`,
}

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
	warehouse.Query("ANALYZE")
	for question, want := range w.answers() {
		t.Logf("%s:\n%s", question, want)
		for _, r := range readers {
			assert.Equal(t, want, r.documented(t, question), "%s: %s", r.name, question)
		}
		assert.Equal(t, want, strings.ReplaceAll(warehouse.Text(postgresQueries[question]), "|", "\t"), "Postgres: %s", question)
	}
}
