package compare

import (
	"maps"
	"math"
	"math/big"
	"slices"

	"hotpath/internal/platform/jsonpath"
)

// maxPairings bounds the search for the closest partners among an unordered array's elements that
// have no equal. Beyond it they are paired in sorted order.
const maxPairings = 10_000

func (r *Rules) compareJSON(left, right any) []Difference {
	w := walker{rules: r}
	w.walk(nil, r.normalize(nil, left), r.normalize(nil, right))
	if w.count > maxDifferences {
		w.found[maxDifferences-1].place, w.found[maxDifferences-1].Stable = "", false
	}
	return w.found
}

// normalize drops what is ignored, masks strings and sorts unordered arrays, in place.
func (r *Rules) normalize(at jsonpath.Location, v any) any {
	if jsonpath.AnySelects(r.Ignore, at) {
		return absent{}
	}
	switch v := v.(type) {
	case string:
		return r.mask(v)
	case []any:
		kept := v[:0]
		for i, element := range v {
			element = r.normalize(append(at, i), element)
			if element != (absent{}) {
				kept = append(kept, element)
			}
		}
		if jsonpath.AnySelects(r.Unordered, at) {
			slices.SortFunc(kept, order)
		}
		return kept
	case map[string]any:
		for key, member := range v {
			v[key] = r.normalize(append(at, key), member)
			if v[key] == (absent{}) {
				delete(v, key)
			}
		}
	}
	return v
}

// A walker goes through two normalized values side by side.
type walker struct {
	rules *Rules
	// trial is true for a walker that only counts.
	trial bool
	count int
	found []Difference
}

func (w *walker) walk(at jsonpath.Location, left, right any) {
	if kind(left) != kind(right) {
		w.note(at, left, right)
		return
	}
	switch a := left.(type) {
	case map[string]any:
		b := right.(map[string]any)
		for _, key := range keysOfEither(a, b) {
			w.walk(append(at, key), member(a, key), member(b, key))
		}
	case []any:
		b := right.([]any)
		if jsonpath.AnySelects(w.rules.Unordered, at) {
			b = w.align(at, a, b)
		}
		for i := range max(len(a), len(b)) {
			w.walk(append(at, i), element(a, i), element(b, i))
		}
	case number:
		if !w.rules.near(a, right.(number)) {
			w.note(at, left, right)
		}
	default:
		if left != right {
			w.note(at, left, right)
		}
	}
}

func keysOfEither(a, b map[string]any) []string {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.Sort(keys)
	return slices.Compact(keys)
}

func isAbsent(v any) bool { return v == absent{} }

func member(object map[string]any, key string) any {
	if v, ok := object[key]; ok {
		return v
	}
	return absent{}
}

func element(array []any, i int) any {
	if i < len(array) {
		return array[i]
	}
	return absent{}
}

func (w *walker) note(at jsonpath.Location, left, right any) {
	w.count++
	if !w.trial && w.count <= maxDifferences {
		d := Difference{Path: at.Format(false), place: placeOf(at, left, right), names: at.Keys(), left: left, right: right}
		d.Stable = kind(left) == kind(right)
		w.found = append(w.found, d)
	}
}

func placeOf(at jsonpath.Location, left, right any) string {
	if kind(left) != kind(right) {
		return at.Format(true) + " in type" // That a value changes does not excuse its absence.
	}
	return at.Format(true)
}

func (w *walker) distance(at jsonpath.Location, left, right any) int {
	trial := walker{rules: w.rules, trial: true}
	trial.walk(at, left, right)
	return trial.count
}

// align puts the elements of b opposite their partners in a. Both are sorted.
func (w *walker) align(at jsonpath.Location, a, b []any) []any {
	// Sorted order is the one pairing that is sure to suit numbers within a tolerance.
	if slices.EqualFunc(a, b, func(x, y any) bool { return w.distance(append(at, 0), x, y) == 0 }) {
		return b
	}
	aligned := make([]any, len(a))
	var single []int
	var spare []any
	for i := range a {
		for len(b) > 0 && order(b[0], a[i]) < 0 {
			spare, b = append(spare, b[0]), b[1:]
		}
		if len(b) > 0 && order(b[0], a[i]) == 0 {
			aligned[i], b = b[0], b[1:]
		} else {
			aligned[i], single = absent{}, append(single, i)
		}
	}
	spare = append(spare, b...)

	type pairing struct{ i, j, distance int }
	var pairings []pairing
	search := len(single)*len(spare) <= maxPairings
	for n, i := range single {
		if !search && n < len(spare) {
			pairings = append(pairings, pairing{i, n, 0})
		}
		for j := 0; search && j < len(spare); j++ {
			pairings = append(pairings, pairing{i, j, w.distance(append(at, i), a[i], spare[j])})
		}
	}
	slices.SortStableFunc(pairings, func(p, q pairing) int { return p.distance - q.distance })
	for _, p := range pairings {
		if aligned[p.i] == (absent{}) && spare[p.j] != (absent{}) {
			aligned[p.i], spare[p.j] = spare[p.j], absent{}
		}
	}
	return append(aligned, slices.DeleteFunc(spare, isAbsent)...)
}

// near reports whether two numbers are equal, or within either tolerance.
func (r *Rules) near(a, b number) bool {
	if orderNumbers(a, b) == 0 {
		return true
	}
	allowed := max(r.Tolerance, r.RelativeTolerance*max(math.Abs(a.rough()), math.Abs(b.rough())))
	if !(allowed > 0 && allowed <= math.MaxFloat64) { // As written, NaN fails too.
		return false
	}
	x, y := a.exact(), b.exact()
	if x == nil || y == nil {
		return false
	}
	gap, _ := new(big.Float).Sub(x, y).Float64()
	return math.Abs(gap) <= allowed
}
