package peopletest

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

const (
	day  = 24 * time.Hour
	week = 7 * day
)

// Answers returns the right result of each query in docs/people.md, by its heading. There is a line
// for each row, and tabs between the values.
func (m *Month) Answers() map[string]string {
	lives := m.lives()
	return map[string]string{
		"A funnel": funnel(lives), "Daily users": dailyUsers(lives), "Retention": retention(lives), "Revenue by campaign": revenueByCampaign(lives),
	}
}

// Funnel is the one answer, for a month that is too large to want the others.
func (m *Month) Funnel() string { return funnel(m.lives()) }

// Sessions returns the rows of the view sessions in no order, with "-" for NULL and times as seconds since the epoch.
func (m *Month) Sessions() (rows []string) {
	for p, life := range m.lives() {
		for _, s := range sessionsOf(life) {
			campaign := "-\t-\t-"
			if s.campaign != "" {
				campaign = fmt.Sprintf("%s-source\t%[1]s-medium\t%[1]s", s.campaign)
			}
			referrer := ""
			if s.page != "" {
				referrer = referrerOf(s.page)
			}
			rows = append(rows, fmt.Sprintf("%s\t%d\t%d\t%d\t%s\t%s\t%s", p.id(), Start.Add(s.start).Unix(), Start.Add(s.end).Unix(),
				s.events, cmp.Or(s.page, "-"), cmp.Or(referrer, "-"), campaign))
		}
	}
	return rows
}

// EventCounts returns the number of each person's events, by their latest id.
func (m *Month) EventCounts() map[string]int {
	counts := map[string]int{}
	for p, life := range m.lives() {
		counts[p.id()] = len(life)
	}
	return counts
}

// lives returns what each person did, in order.
func (m *Month) lives() map[*person][]fact {
	lives := map[*person][]fact{}
	for _, f := range m.facts {
		if f.who != nil {
			lives[f.who] = append(lives[f.who], f)
		}
	}
	for _, life := range lives {
		slices.SortFunc(life, func(a, b fact) int { return cmp.Compare(a.at, b.at) })
	}
	return lives
}

func funnel(lives map[*person][]fact) string {
	steps := []string{"Product Viewed", "Checkout Started", "Order Completed"}
	var reached [3]int
	for _, life := range lives {
		step := 0
		for _, f := range life {
			if step < len(steps) && f.event == steps[step] {
				reached[step]++
				step++
			}
		}
	}
	return fmt.Sprintf("%d\t%d\t%d", reached[0], reached[1], reached[2])
}

// periodsOf returns the start of each day or week in which a person did something.
func periodsOf(life []fact, length time.Duration) (periods []time.Duration) {
	for _, f := range life {
		periods = append(periods, f.at.Truncate(length))
	}
	return slices.Compact(periods)
}

func date(at time.Duration) string { return Start.Add(at).Format(time.DateOnly) }

func dailyUsers(lives map[*person][]fact) string {
	users := map[string]int{}
	for _, life := range lives {
		for _, at := range periodsOf(life, day) {
			users[date(at)]++
		}
	}
	return rowsOf(users, func(n int) string { return fmt.Sprint(n) })
}

func retention(lives map[*person][]fact) string {
	users := map[string]int{}
	for _, life := range lives {
		weeks := periodsOf(life, week)
		for _, at := range weeks {
			users[fmt.Sprintf("%s\t%d", date(weeks[0]), (at-weeks[0])/week)]++
		}
	}
	return rowsOf(users, func(n int) string { return fmt.Sprint(n) })
}

type session struct {
	start, end     time.Duration
	events         int
	page, campaign string
}

func sessionsOf(life []fact) (sessions []session) {
	for i, f := range life {
		if i == 0 || f.at-life[i-1].at >= 30*time.Minute {
			sessions = append(sessions, session{start: f.at})
		}
		s := &sessions[len(sessions)-1]
		s.end, s.page, s.campaign = f.at, cmp.Or(s.page, f.page), cmp.Or(s.campaign, f.campaign)
		s.events++
	}
	return sessions
}

// revenueByCampaign credits an order to the first, and to the last, of the campaigns that began a session before it.
func revenueByCampaign(lives map[*person][]fact) string {
	cents := map[string]int{}
	for _, life := range lives {
		sessions := sessionsOf(life)
		for _, order := range life {
			if order.cents == 0 {
				continue
			}
			var first, last string
			for _, s := range sessions {
				if s.start <= order.at {
					first, last = cmp.Or(first, s.campaign), cmp.Or(s.campaign, last)
				}
			}
			cents["first\t"+cmp.Or(first, "none")] += order.cents
			cents["last\t"+cmp.Or(last, "none")] += order.cents
		}
	}
	return rowsOf(cents, money)
}

func rowsOf(values map[string]int, format func(int) string) string {
	var rows []string
	for _, key := range slices.Sorted(maps.Keys(values)) {
		rows = append(rows, key+"\t"+format(values[key]))
	}
	return strings.Join(rows, "\n")
}
