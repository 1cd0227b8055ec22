package live

import (
	"cmp"
	"maps"
	"slices"
	"sync"
)

// heapFactor is how much of the process's memory each byte that is kept may take. The collector
// lets as much garbage gather as there is live data, and what it frees goes back to the system slowly.
const heapFactor = 3

// oldVersions accounts for the replaced versions of one entry's documents, which stay in memory for
// as long as a slow viewer is being sent them.
type oldVersions struct {
	mu sync.Mutex
	// cost is no less than what viewers keep.
	cost    int64
	retired uint64
}

// A retirement says whose max_old_size a message counts against, and how many were replaced before it.
type retirement struct {
	account *oldVersions
	order   uint64
}

func (m *message) cost() int64 { return heapFactor * int64(cap(m.text)) }

// retire notes that a version, which may be nil, has been replaced, and keeps the old ones within
// max_old_size. The viewers are looked at only once enough versions have gone by for the limit to be
// in reach, so small documents pay nothing for it.
func (e *entry) retire(v *version) {
	if v == nil {
		return
	}
	old := e.old
	old.mu.Lock()
	defer old.mu.Unlock()
	old.retired++
	var cost int64
	for _, m := range []*message{v.snapshot, v.patch} {
		if m != nil {
			m.retired.Store(&retirement{old, old.retired})
			cost += m.cost()
		}
	}
	old.cost += cost
	if old.cost > int64(e.MaxOldSize) {
		// A viewer may be about to take up the version that was just replaced, so that one counts
		// towards the next look whether or not it is seen now.
		old.cost = cost + e.cutLaggards()
	}
}

// cutLaggards cuts off the viewers of the oldest messages, and returns the cost of those that stay.
func (e *entry) cutLaggards() (kept int64) {
	laggards := map[*message][]*viewer{}
	e.part.audience.each(func(v *viewer) {
		m := v.sending.Load()
		if m == nil {
			return
		}
		if r := m.retired.Load(); r != nil && r.account == e.old {
			laggards[m] = append(laggards[m], v)
		}
	})
	newestFirst := slices.SortedFunc(maps.Keys(laggards), func(a, b *message) int {
		return cmp.Or(cmp.Compare(b.retired.Load().order, a.retired.Load().order), cmp.Compare(a.cost(), b.cost()))
	})
	var held int64
	for _, m := range newestFirst {
		held += m.cost()
		if held <= int64(e.MaxOldSize) {
			kept = held
			continue
		}
		for _, v := range laggards[m] {
			if v.sending.CompareAndSwap(m, nil) { // It may have finished meanwhile.
				e.metrics.dropped.Inc()
				v.cut()
			}
		}
	}
	return kept
}
