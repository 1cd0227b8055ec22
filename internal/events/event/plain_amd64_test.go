//go:build !purego

package event

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"hotpath/internal/platform/avx2"
)

const usualEvent = `{"type":"track","event":"Tür \"auf\"","userId":7,"":"","properties":{"a":[1,-0.5,0,10.25,true,false,null,"x",[],{},[{"a":"b"}]],` +
	`"url":"https:\/\/shop.example\/?a=1\u0026b=2\u00e9\n\\","a long key that is just within the limit of 52 bytes":"and a value of over sixty-four bytes, which one mask of marks cannot hold whole"},` +
	`"context":{"device":{"id":"d"},"direct":true},"messageId":"m"}`

// recognised puts an object at an offset, before the bytes that a used buffer may hold, and requires the assembly either
// to give up or to say just what the scanner does.
func recognised(t testing.TB, object []byte, offset int, stale string) bool {
	t.Helper()
	if !avx2.Available {
		t.Skip("the processor lacks AVX2")
	}
	size := offset + len(object)
	s := scanner{b: slices.Clip(slices.Concat(make([]byte, offset), object, []byte(stale)))[:size]}
	if s.at(offset) != '{' {
		return false
	}
	s.marks.fill(s.b)
	var got, want outline
	end := s.plainOutline(offset, &got)
	if end == 0 {
		return false
	}
	if wantedEnd := s.anyOutline(offset, &want, nil); end != wantedEnd || got.whole != want.whole || got.flaws != want.flaws || got.members != want.members {
		t.Fatalf("%q at %d: the assembly gives %d, %v, %v, and the scanner %d, %v, %v", object, offset, end, got.flaws, got.members, wantedEnd, want.flaws, want.members)
	}
	return true
}

var spareRoom = strings.Repeat(`"}`, plainMargin)

func TestTheUsualEventIsRecognisedAtEveryAlignment(t *testing.T) {
	for offset := range 2 * chunkSize {
		require.True(t, recognised(t, []byte(usualEvent), offset, spareRoom), "at %d", offset)
	}
}

func TestKeysAndTextsOfEveryLengthAreReadAsTheScannerDoes(t *testing.T) {
	for key := range chunkSize + 2 {
		for text := range 2*chunkSize + 2 {
			object := fmt.Appendf(nil, `{"%s":"%s","type":"%[2]s\\"}`, strings.Repeat("k", key), strings.Repeat("v", text))
			for offset := range 8 {
				require.Equal(t, key <= 52, recognised(t, object, offset, spareRoom))
			}
		}
	}
}

func TestAnEventThatIsCutShortIsNotCompletedByWhatTheBufferHeld(t *testing.T) {
	for size := 1; size < len(usualEvent); size++ {
		require.False(t, recognised(t, []byte(usualEvent[:size]), 0, usualEvent[size:]+spareRoom))
	}
	for spare := range len(spareRoom) {
		recognised(t, []byte(usualEvent), 0, spareRoom[:spare])
	}
}

func TestEveryChangeOfOneByteIsReadAsTheScannerDoes(t *testing.T) {
	for at := range len(usualEvent) {
		recognised(t, slices.Delete([]byte(usualEvent), at, at+1), 0, spareRoom)
		for b := range 256 {
			changed := []byte(usualEvent)
			changed[at] = byte(b)
			recognised(t, changed, at%8, spareRoom)
			recognised(t, slices.Insert([]byte(usualEvent), at, byte(b)), at%8, spareRoom)
		}
	}
}

func TestWhatIsBeyondTheAssemblysLimitsIsLeftToTheScanner(t *testing.T) {
	members := func(n int) string {
		var list []string
		for i := range n {
			list = append(list, fmt.Sprintf(`"k%d":1`, i))
		}
		return strings.Join(list, ",")
	}
	for n := range 300 {
		require.Equal(t, n <= 47, recognised(t, []byte("{"+members(n)+"}"), 0, spareRoom), "%d members", n)
		require.Equal(t, n <= 255, recognised(t, []byte(`{"a":{`+members(n)+"}}"), 0, spareRoom), "%d keys", n)
		require.Equal(t, n <= 31, recognised(t, []byte(`{"a":`+strings.Repeat("[", n)+"1"+strings.Repeat("]", n)+"}"), 0, spareRoom), "%d levels", n)
		require.False(t, recognised(t, fmt.Appendf(nil, `{"a":{%s,"b":{"b":1},"k%d":2}}`, members(n+1), n/2), 0, spareRoom), "a key repeats")
	}
}

func TestRandomObjectsAreReadAsTheScannerDoes(t *testing.T) {
	rng := rand.New(rand.NewPCG(5, 6))
	pick := func(from ...string) string { return from[rng.IntN(len(from))] }
	var value func(depth int) string
	list := func(item func() string) string {
		items := make([]string, rng.IntN(5))
		for i := range items {
			items[i] = item()
		}
		return strings.Join(items, ",")
	}
	object := func(depth int) string {
		return "{" + list(func() string {
			key := pick("device", "direct", "devices", "type", "userId", "context", "a", "b", "é", "long_key_1_of_several", "long_key_2_of_several", "timestamp")
			return `"` + key + `":` + value(depth+1)
		}) + "}"
	}
	value = func(depth int) string {
		switch kind := rng.IntN(6 + 2*depth); kind {
		case 0, 1:
			return object(depth)
		case 2:
			return "[" + list(func() string { return value(depth + 1) }) + "]"
		}
		return pick("true", "true", "false", "null", "0", "-12.50", `""`, `"text"`, `"\"\\"`, `"日本語"`, `"\uFFfd"`, `"`+strings.Repeat("x", rng.IntN(130))+`"`,
			pick("1", "2", "3", "4", "1e3", `"\ud83d\ude00"`, `"\udc00"`, "\"\xff\"", "NaN", " 1", "01"))
	}
	count := 0
	for range 20_000 {
		if recognised(t, []byte(object(0)), rng.IntN(chunkSize), spareRoom) {
			count++
		}
	}
	require.Greater(t, count, 10_000)
}

func FuzzTheAssemblyAgreesWithTheScanner(f *testing.F) {
	f.Add([]byte(usualEvent), uint8(0), spareRoom)
	f.Add(bytes.ReplaceAll([]byte(usualEvent), []byte("userId"), []byte("type")), uint8(61), "}")
	f.Fuzz(func(t *testing.T, object []byte, offset uint8, stale string) {
		recognised(t, object, int(offset), stale)
	})
}
