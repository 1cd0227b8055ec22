package rawjson

import (
	"math/rand/v2"
	"strings"
	"testing"

	"hotpath/internal/platform/avx2"
)

func requireSameEndWithAssembly(t *testing.T, text string, start int) {
	got, inBytes := ValueEnd(text, start), ValueEnd([]byte(text), start)
	defer func(was bool) { avx2.Available = was }(avx2.Available)
	avx2.Available = false
	if want := ValueEnd(text, start); got != want || inBytes != want {
		t.Fatalf("%q from %d ends at %d and %d, and without the assembly at %d", text, start, got, inBytes, want)
	}
}

func TestTheAssemblyFindsTheSameEndAtEveryLengthAndAlignment(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	pieces := []string{`"`, `"`, "{", "}", "[", "]", "a", "abcdefg", "é", "|", `"}"`, `\`}
	for start := range 70 {
		for size := range 140 {
			text := strings.Repeat(`\`, start) + "{"
			for usable := len(pieces) - rng.IntN(2); len(text) < start+size; {
				text += pieces[rng.IntN(usable)]
			}
			requireSameEndWithAssembly(t, text, start)
			requireSameEndWithAssembly(t, text[:start]+`[{"`+strings.Repeat("]", size)+`"}]`+text[start:], start)
		}
	}
}

func FuzzTheAssemblyFindsTheSameEnd(f *testing.F) {
	f.Add(`{"context":{"page":{"title":"a \"b\" }"},"list":[[1],[2]]},"type":"track"}`, uint8(11))
	f.Fuzz(func(t *testing.T, text string, start uint8) { requireSameEndWithAssembly(t, text, int(start)) })
}
