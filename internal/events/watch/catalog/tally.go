package catalog

import (
	"slices"
	"time"
)

// KeptDays is how many days the catalog covers, today included.
const KeptDays = 90

const dayMillis = int64(24 * time.Hour / time.Millisecond)

// dayOf numbers the days of UTC.
func dayOf(unixMilli int64) int64 { return unixMilli / dayMillis }

// A tally counts sightings by day. Tallies add up in any order.
type tally struct {
	// First and Last are in Unix milliseconds. First may be before the days that are kept.
	First int64 `json:"first"`
	Last  int64 `json:"last"`
	// Days ends with the day of Last.
	Days []int64 `json:"days"`
}

func (t *tally) isEmpty() bool { return len(t.Days) == 0 }

func (t *tally) firstDay() int64 { return dayOf(t.Last) - int64(len(t.Days)) + 1 }

func (t *tally) add(at, n int64) {
	if t.isEmpty() {
		*t = tally{First: at, Last: at, Days: []int64{n}}
		return
	}
	t.First = min(t.First, at)
	later := dayOf(at) - dayOf(t.Last)
	t.Last = max(t.Last, at)
	if later == 0 {
		t.Days[len(t.Days)-1] += n
		return
	}

	if later > 0 {
		t.Days = append(t.Days, make([]int64, min(later, KeptDays))...)
		t.dropBefore(dayOf(at) - KeptDays + 1)
	}
	if later <= -KeptDays {
		return
	}
	if missing := t.firstDay() - dayOf(at); missing > 0 {
		t.Days = slices.Concat(make([]int64, missing), t.Days)
	}
	t.Days[dayOf(at)-t.firstDay()] += n
}

func (t *tally) merge(other tally) {
	for i, n := range other.Days {
		dayStart := (other.firstDay() + int64(i)) * dayMillis
		t.add(max(dayStart, other.First), n)
	}
	if !other.isEmpty() {
		t.add(other.First, 0)
		t.add(other.Last, 0)
	}
}

// from returns the counts of a day and of those after it.
func (t *tally) from(day int64) []int64 {
	return t.Days[min(max(0, day-t.firstDay()), int64(len(t.Days))):]
}

func (t *tally) dropBefore(day int64) { t.Days = t.from(day) }

func (t *tally) sumFrom(day int64) (sum int64) {
	for _, n := range t.from(day) {
		sum += n
	}
	return sum
}

// on returns the count of one day.
func (t *tally) on(day int64) int64 {
	if i := day - t.firstDay(); i >= 0 && i < int64(len(t.Days)) {
		return t.Days[i]
	}
	return 0
}

func (t *tally) clone() tally { return tally{t.First, t.Last, slices.Clone(t.Days)} }
