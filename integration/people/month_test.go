//go:build integration

package people

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/tidwall/gjson"

	"hotpath/internal/events/people/peopletest"
)

func TestAMadeUpMonthGivesItsOwnAnswersEverywhere(t *testing.T) {
	t.Parallel()
	var events []peopletest.Event
	month := peopletest.NewMonth(1, 40, func(e peopletest.Event) { events = append(events, e) })
	r := newRig(t, "", events)
	answers := month.Answers()
	t.Logf("%d events, whose funnel is %s", len(events), answers["A funnel"])

	r.eachEngine(t, func(t *testing.T, e engine) {
		assert.Empty(t, differences(month.Sessions(), e.rows(t, `SELECT personId, seconds(startedAt), seconds(endedAt), events,
			coalesce(landingPage, '-'), coalesce(referrer, '-'), coalesce(campaignSource, '-'), coalesce(campaignMedium, '-'), coalesce(campaignName, '-')
			FROM sessions`)))
		for heading, want := range answers {
			assert.Equal(t, want, e.query(t, e.documented(t, heading)), heading)
		}
		e.query(t, queriesUnder(t, "docs/people.md", "A larger store")[0])
		assert.Equal(t, answers["A funnel"], e.query(t, e.documented(t, "A funnel")), "with identities saved")
	})

	t.Run("user", func(t *testing.T) {
		counts := month.EventCounts()
		delete(counts, "kiosk")
		busiest := slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(counts[b]-counts[a], strings.Compare(a, b)) })
		for _, person := range append(busiest[:3:3], busiest[len(busiest)-1]) {
			for _, sink := range sinkNames {
				summary := r.user(t, person, "--sink", sink, "--aliases", "--json").stdout
				assert.EqualValues(t, counts[person], gjson.Get(summary, "events").Int(), "%s in %s", person, sink)
			}
		}
	})
}
