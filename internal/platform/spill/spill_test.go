package spill

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestRecordsComeBackByKeyInTheOrderOfArrival(t *testing.T) {
	for _, bufferSize := range []int{100, 10_000, 8 << 20} {
		rng := rand.New(rand.NewPCG(1, 2))
		sorter := New(4, bufferSize)
		want := map[uint32][]string{}
		for i := range 3000 {
			key := uint32(rng.IntN(3)) << (15 * rng.IntN(3))
			head, body := fmt.Sprintf("%04d", i), strings.Repeat("x", rng.IntN(3000))
			require.NoError(t, sorter.Add(key, []byte(head), []byte(body)))
			want[key] = append(want[key], head+body)
		}
		require.NoError(t, sorter.Finish())
		require.Equal(t, slices.Sorted(maps.Keys(want)), sorter.Keys())
		for key := range want {
			blocks, err := sorter.Blocks(key)
			require.NoError(t, err)
			var got []string
			reader := sorter.NewReader()
			for _, block := range blocks {
				require.NoError(t, reader.Load(block))
				require.NoError(t, reader.Each(func(head, line []byte) error {
					got = append(got, string(head)+string(line))
					return nil
				}))
			}
			require.Equal(t, want[key], got)
		}
		sorter.Close()
	}
}

func TestATemporaryFolderThatIsMissingIsNamed(t *testing.T) {
	t.Setenv("TMPDIR", filepath.Join(t.TempDir(), "absent"))
	sorter := New(4, 100)
	defer sorter.Close()
	require.NoError(t, sorter.Add(1, []byte("head"), nil))
	require.ErrorContains(t, sorter.Finish(), "TMPDIR")
}
