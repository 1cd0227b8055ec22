//go:build integration

package people

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/tidwall/gjson"

	"hotpath/internal/events/event"
	"hotpath/internal/events/people"
	"hotpath/internal/events/people/peopletest"
)

// tangles makes small worlds with ids of their own, in which ties, cycles, crowds, and ids that are both
// a device and a user are common.
func tangles(worlds int) (events []peopletest.Event) {
	for world := range worlds {
		random := rand.New(rand.NewPCG(uint64(world), 0))
		users, aliasesIn10 := 2+random.IntN(7), random.IntN(8)
		id := func(names string) string {
			if random.IntN(15) == 0 {
				return []string{"", "0", "00-00", "N/A", `it's \ NONE`, "null"}[random.IntN(6)]
			}
			letters := []rune(names)
			return fmt.Sprintf("%c%d", letters[random.IntN(len(letters))], world)
		}
		userNames := string([]rune("aBcDéfGh")[:users])
		for i := range 5 + random.IntN(40) {
			members := fmt.Sprintf(`"type":"page","userId":%q,"anonymousId":%q`, id(userNames), id("xxxya"))
			switch {
			case random.IntN(3) == 0:
				members = fmt.Sprintf(`"type":"track","event":"Seen","anonymousId":%q`, cmp.Or(id("xxxyza"), "0"))
			case random.IntN(10) < aliasesIn10:
				members = fmt.Sprintf(`"type":"alias","userId":%q,"previousId":%q`, cmp.Or(id(userNames), "0"), cmp.Or(id(userNames+"xz"), "0"))
			case random.IntN(10) == 0: // Only an alias's previousId counts.
				members += fmt.Sprintf(`,"previousId":%q`, id(userNames))
			}
			at := peopletest.Start.Add(time.Duration(random.IntN(12)) * time.Second).Format(time.RFC3339)
			line := fmt.Sprintf(`{%s,"messageId":"%d-%d","timestamp":%q}`, members, world, i, at)
			if ids := event.Line(line).IDs(); len(ids.User)+len(ids.Anonymous) > 0 {
				events = append(events, peopletest.Event{Source: peopletest.Sources[random.IntN(3)], Line: line})
			}
		}
	}
	return events
}

func TestTheViewsAgreeWithTheRule(t *testing.T) {
	t.Parallel()
	events := tangles(400)
	graph := people.NewGraph(people.Placeholders{"n/a", `It's \ none`})
	for _, e := range events {
		graph.Add(people.SightingOf(event.Line(e.Line)))
	}
	var persons, links []string
	for _, e := range events {
		s := people.SightingOf(event.Line(e.Line))
		persons = append(persons, gjson.Get(e.Line, "messageId").Str+"\t"+cmp.Or(graph.PersonOf(s), "-"))
		for _, device := range graph.DevicesOf(s.User) {
			links = append(links, device+"\t"+s.User+"\t"+graph.Person(s.User))
		}
	}
	slices.Sort(persons)
	slices.Sort(links)
	links = slices.Compact(links)

	r := newRig(t, `placeholder_ids: [n/a, 'It''s \ none'],`, events)
	r.eachEngine(t, func(t *testing.T, e engine) {
		assert.Empty(t, differences(persons, e.rows(t, "SELECT messageId, coalesce(personId, '-') FROM activity")))
		assert.Empty(t, differences(links, e.rows(t, "SELECT DISTINCT anonymousId, userId, personId FROM identities WHERE anonymousId IS NOT NULL")))
	})
}

// differences names the first few rows that are not in both equally often.
func differences(want, got []string) (rows []string) {
	surplus := map[string]int{}
	for _, row := range want {
		surplus[row]--
	}
	for _, row := range got {
		surplus[row]++
	}
	for row, n := range surplus {
		if n != 0 {
			rows = append(rows, fmt.Sprintf("%+d %q", n, row))
		}
	}
	slices.Sort(rows)
	return rows[:min(len(rows), 10)]
}
