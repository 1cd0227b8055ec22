package jsongz

import (
	"bytes"
	"compress/gzip"
	"hash/crc32"
	"io"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/klauspost/compress/flate"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/platform/avx2"
)

func compress(w *Writer, lines [][]byte) []byte {
	for _, line := range lines {
		w.Add(line)
	}
	return w.Finish()
}

// withoutAssembly returns what brings it back.
func withoutAssembly() (restore func()) {
	was := avx2.Available
	avx2.Available = false
	return func() { avx2.Available = was }
}

// compressPortably uses a copy of w, since the text left in its ring can change which repeats are found.
func compressPortably(w *Writer, lines [][]byte) []byte {
	defer withoutAssembly()()
	return compress(&Writer{finder: w.finder}, lines)
}

// inflate requires the same result with the assembly and without.
func inflate(t *testing.T, p Part) ([]byte, error) {
	t.Helper()
	text, err := new(Inflater).Inflate(nil, p)
	defer withoutAssembly()()
	portable, portableErr := new(Inflater).Inflate(nil, p)
	require.Equal(t, portableErr, err)
	require.True(t, bytes.Equal(portable, text), "the portable code gives another text")
	return text, err
}

// requireIntact has the standard library read the file, which also checks its checksum and size. The file
// must be the same with the assembly and without.
func requireIntact(t *testing.T, w *Writer, lines ...[]byte) {
	t.Helper()
	portable, compressed := compressPortably(w, lines), compress(w, lines)
	require.True(t, bytes.Equal(portable, compressed), "the portable code makes another file")
	file := bytes.NewReader(compressed)
	r, err := gzip.NewReader(file)
	require.NoError(t, err)
	r.Multistream(false)
	got, err := io.ReadAll(r)
	require.NoError(t, err)
	require.Zero(t, file.Len(), "bytes follow the file")
	require.True(t, bytes.Equal(bytes.Join(append(slices.Clip(lines), nil), []byte("\n")), got), "the text has changed")

	for _, line := range lines {
		w.Add(line)
	}
	part := w.FinishPart()
	inflated, err := inflate(t, part)
	require.NoError(t, err)
	require.True(t, bytes.Equal(got, inflated), "the part's text has changed")
	require.Equal(t, crc32.ChecksumIEEE(got), part.CRC)
}

func noise(rng *rand.Rand, size, alphabet int) []byte {
	text := make([]byte, size)
	for i := range text {
		text[i] = byte(' ' + rng.IntN(alphabet))
	}
	return text
}

func TestTextOfEverySizeAroundTheRingsEdgesComesThrough(t *testing.T) {
	rng, w := rand.New(rand.NewPCG(1, 2)), new(Writer)
	requireIntact(t, w)
	for _, text := range [][]byte{make([]byte, 4*window), noise(rng, 4*window, 256), noise(rng, 4*window, 2)} {
		for edge := 0; edge <= 3*window; edge += window {
			for size := max(0, edge-6); size <= edge+6; size++ {
				requireIntact(t, w, text[:size])
			}
		}
	}
}

func TestARepeatOfEveryLengthComesThrough(t *testing.T) {
	text, w := noise(rand.New(rand.NewPCG(1, 2)), 2*maxMatch+10, 256), new(Writer)
	for length := range text {
		requireIntact(t, w, slices.Concat(text, text[:length]))
	}
}

func TestLiteralsAndRepeatsOfEveryShortLengthComeThroughAtEveryAlignment(t *testing.T) {
	rng, w := rand.New(rand.NewPCG(1, 2)), new(Writer)
	repeat := append([]byte(`"`), noise(rng, 2*overrun+8, 90)...)
	for offset := range overrun {
		text := append(noise(rng, offset, 90), repeat...)
		for length := range repeat {
			text = append(append(text, noise(rng, (offset+length)%(overrun+8), 90)...), repeat[:length]...)
		}
		requireIntact(t, w, text)
	}
}

// Behind the ring lie zeros, which are not the text that follows its last byte.
func TestARepeatDoesNotRunOnBeyondTheRingsEnd(t *testing.T) {
	filler := noise(rand.New(rand.NewPCG(1, 2)), 2*window, 256)
	for size := 1; size <= overrun; size++ {
		token := bytes.Repeat([]byte(`"abcdefg`), overrun)[:size]
		requireIntact(t, new(Writer), slices.Concat(filler[size:], token, []byte("next"), token, make([]byte, overrun)))
	}
}

// Bytes that a block has only once get the widest codes.
func TestARunOfRareBytesComesThrough(t *testing.T) {
	text := noise(rand.New(rand.NewPCG(1, 2)), window, 64)
	for i := range 128 {
		text[window/2+i] = byte(128 + i)
	}
	requireIntact(t, new(Writer), text)
}

// One writer makes all the files, so that each finds the last one's text in the ring.
func TestRandomRepeatsComeThrough(t *testing.T) {
	rng, w := rand.New(rand.NewPCG(3, 4)), new(Writer)
	scattered := func(limit int) int { return 1 + rng.IntN(1+limit>>rng.IntN(16)) }
	for range 150 {
		text, alphabet := []byte("\""), scattered(255)
		for size := rng.IntN(8 * window); len(text) < size; {
			text = append(text, noise(rng, scattered(window)/64, alphabet)...)
			distance := []int{scattered(window), window - 1 + rng.IntN(3), 2*window - 1 + rng.IntN(3)}[rng.IntN(3)]
			for range scattered(window) / 16 {
				text = append(text, text[max(0, len(text)-distance)])
			}
		}
		requireIntact(t, w, slices.Collect(slices.Chunk(text, scattered(4*window)))...)
	}
}

func FuzzAnyBytesComeThrough(f *testing.F) {
	f.Add([]byte(`{"a":"bcdefgh"}`), []byte(`{"a":"bcdefgi"}`), uint16(5000))
	f.Add([]byte{}, []byte{0, 0xff}, uint16(1))
	f.Fuzz(func(t *testing.T, a, b []byte, times uint16) {
		w := new(Writer)
		requireIntact(t, w, slices.Repeat([][]byte{a, b}, min(int(times), 8*window/(1+len(a)+len(b))))...)
		requireIntact(t, w, b, a)
	})
}

// Counts that grow as Fibonacci's numbers do make the deepest tree.
func TestCodesAreCompleteAndWithinTheWidthHoweverUnevenTheCounts(t *testing.T) {
	for used := range 24 {
		counts, codes := make([]uint32, distances), make([]code, distances)
		for i, a, b := 0, uint32(1), uint32(1); i < used; i, a, b = i+1, b, a+b {
			counts[i] = a
		}
		assignCodes(codes, counts)
		space := 0
		for i, c := range codes {
			require.Equal(t, i < max(2, used), c.width() > 0)
			require.LessOrEqual(t, c.width(), uint(maxWidth))
			if c.width() > 0 {
				space += 1 << (maxWidth - c.width())
			}
		}
		assert.Equal(t, 1<<maxWidth, space)
	}
}

func TestEventsShrinkAboutAsMuchAsWithAGeneralEncoder(t *testing.T) {
	texts, _ := blocks()
	var general bytes.Buffer
	peer, err := flate.NewWriter(&general, flate.BestSpeed)
	require.NoError(t, err)
	_, _ = peer.Write(texts[0])
	require.NoError(t, peer.Flush())

	requireIntact(t, new(Writer), texts[0])
	assert.Less(t, len(partOfText(new(Writer), texts[0]).Deflated), general.Len()*11/10)
}
