package event

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestAMinuteMemoReadsAndWritesAsIfItKeptNothing(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	var memo minuteMemo
	for _, ms := range []int64{0, -90_000, 1798761540_000, 1709251140_000} {
		for range 2000 {
			ms += rng.Int64N(40_000) - 20_000
			text := time.UnixMilli(ms).UTC().Format(timeLayout)
			require.Equal(t, text, string(memo.append(nil, ms)))

			changed := []byte(`"` + text + `"`)
			changed[1+rng.IntN(len(text))] = "0123456789:.Z,a"[rng.IntN(15)]
			for _, v := range []value{changed, value(`"` + text + `"`)} {
				want, wantOK := readTime(v)
				got, ok := memo.read(v)
				require.Equal(t, []any{want, wantOK}, []any{got, ok}, "%s", v)
			}
		}
	}
}

func TestTheUsualTimeTakesOnlyDaysThatTheMonthHas(t *testing.T) {
	for day, exists := range map[string]bool{"2024-02-29": true, "2026-02-29": false, "2026-04-31": false, "2026-12-31": true, "2026-12-32": false} {
		_, ok := UsualTime(`"` + day + `T10:00:00.000Z"`)
		require.Equal(t, exists, ok, day)
	}
}
