package catalog

import "slices"

// ranges are sets of record numbers, each from the first to behind the last. They are in order, and
// none touches the next. Requests finish out of order, so for a moment there may be several.
type ranges [][2]uint64

func (r *ranges) add(from, to uint64) {
	all := *r
	start := 0
	for start < len(all) && all[start][1] < from {
		start++
	}
	end := start
	for ; end < len(all) && all[end][0] <= to; end++ {
		from, to = min(from, all[end][0]), max(to, all[end][1])
	}
	*r = slices.Replace(all, start, end, [2]uint64{from, to})
}

// dropFrom takes out a number and all above it.
func (r *ranges) dropFrom(seq uint64) {
	*r = slices.DeleteFunc(*r, func(span [2]uint64) bool { return span[0] >= seq })
	for i := range *r {
		(*r)[i][1] = min((*r)[i][1], seq)
	}
}

// missingBelow returns the numbers below end that are not among the ranges, none of which goes beyond it.
func (r *ranges) missingBelow(end uint64) (missing ranges) {
	var from uint64
	for _, span := range append(slices.Clone(*r), [2]uint64{end, end}) {
		if from < span[0] {
			missing = append(missing, [2]uint64{from, span[0]})
		}
		from = span[1]
	}
	return missing
}
