package jsongz

import (
	"bytes"
	"compress/gzip"
	"io"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

func partOf(lines ...[]byte) Part {
	w := new(Writer)
	for _, line := range lines {
		w.Add(line)
	}
	return w.FinishPart()
}

func TestPartsAndLinesInAnyOrderMakeOneGzipMember(t *testing.T) {
	rng, w := rand.New(rand.NewPCG(3, 4)), new(Writer)
	for range 100 {
		var want []byte
		for range rng.IntN(8) {
			line := noise(rng, rng.IntN(1<<rng.IntN(18)), 3)
			want = append(append(want, line...), '\n')
			if rng.IntN(2) == 0 {
				w.Add(line)
			} else {
				w.Join(partOf(line))
			}
		}
		file := bytes.NewReader(w.Finish())
		r, err := gzip.NewReader(file)
		require.NoError(t, err)
		r.Multistream(false)
		got, err := io.ReadAll(r)
		require.NoError(t, err)
		require.Zero(t, file.Len())
		require.True(t, bytes.Equal(want, got))
	}
}

func TestAPartWithAnyBitFlippedGivesItsSizeOrAnError(t *testing.T) {
	part := partOf(bytes.Repeat([]byte(`{"a":"some text that is longer than one piece","b":12345}`), 9), []byte("aaaaaaaaaaaa"))
	for bit := range 8 * len(part.Deflated) {
		part.Deflated[bit/8] ^= 1 << (bit % 8)
		if text, err := inflate(t, part); err == nil {
			require.Len(t, text, int(part.Size))
		}
		part.Deflated[bit/8] ^= 1 << (bit % 8)
	}
}

func FuzzInflateEndsWithTheSizeOrAnError(f *testing.F) {
	part := partOf(bytes.Repeat([]byte(`{"a":"some text","b":12345}`), 40), []byte("aaaaaaaaaaaa"))
	f.Add(part.Deflated, uint16(part.Size))
	f.Add(part.Deflated, uint16(part.Size-1))
	f.Add(part.Deflated[:len(part.Deflated)-10], uint16(part.Size))
	f.Fuzz(func(t *testing.T, deflated []byte, size uint16) {
		text, err := inflate(t, Part{Deflated: deflated, Size: uint32(size)})
		if err == nil {
			require.Len(t, text, int(size))
		}
	})
}
