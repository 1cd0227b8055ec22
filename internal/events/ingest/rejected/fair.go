package rejected

import (
	"cmp"
	"slices"
	"sort"
)

// latest keeps each source's last rejections. At its limit the source that has most loses its oldest, so
// that a flood hides no other source's.
type latest struct {
	bySource map[string][]Brief
	count    int
	// isCut has the sources that have lost any.
	isCut map[string]bool
}

func newLatest() latest { return latest{bySource: map[string][]Brief{}, isCut: map[string]bool{}} }

func (l *latest) add(b Brief, limit int) {
	largest := b.Record.SourceName
	l.bySource[largest] = append(l.bySource[largest], b)
	if l.count < limit {
		l.count++
		return
	}
	for source, briefs := range l.bySource {
		most := l.bySource[largest]
		if len(briefs) > len(most) || len(briefs) == len(most) && briefs[0].Seq < most[0].Seq {
			largest = source
		}
	}
	l.bySource[largest][0] = Brief{}
	l.bySource[largest], l.isCut[largest] = l.bySource[largest][1:], true
}

// after returns those with a higher Seq, oldest first.
func (l *latest) after(seq int) (all []Brief) {
	for _, briefs := range l.bySource {
		all = append(all, briefs[sort.Search(len(briefs), func(i int) bool { return briefs[i].Seq > seq }):]...)
	}
	slices.SortFunc(all, func(a, b Brief) int { return cmp.Compare(a.Seq, b.Seq) })
	return all
}

// FairShare chooses up to limit of some rejections, oldest first, as memory would have kept them.
func FairShare(all []Brief, limit int) []Brief {
	chosen := newLatest()
	for _, b := range all {
		chosen.add(b, limit)
	}
	return chosen.after(0)
}
