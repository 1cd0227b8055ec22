package store

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
)

// The model is a list of all tags. The window must never find what the list lacks, and must find
// whatever has been among the last `size` ever since it was added.
func TestTheWindowAgreesWithAList(t *testing.T) {
	for seed := range uint64(200) {
		rng := rand.New(rand.NewPCG(seed, 0))
		size := rng.IntN(20)
		w, list, floor := newWindow(size), []tag{}, 0
		w.multiplier = rng.Uint64() | 1
		for range 300 {
			if rng.IntN(15) == 0 {
				list = list[:max(0, len(list)-rng.IntN(2*size+1))]
				floor = min(floor, len(list))
				w.forgetFrom(uint64(len(list)))
			}
			id := tag{}
			if n := rng.IntN(30); n > 3 {
				id = TagOf("web", []byte(strconv.Itoa(n)))
			}
			want := slices.Index(list[floor:], id)
			seq, found := w.find(&id)
			require.Equal(t, want >= 0 && id != tag{}, found, "seed %d", seed)
			if found {
				require.EqualValues(t, floor+want, seq, "seed %d", seed)
				continue
			}
			w.add(uint64(len(list)), 0, &id)
			list = append(list, id)
			floor = max(floor, len(list)-size)
		}
	}
}
