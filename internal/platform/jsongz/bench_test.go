package jsongz

import (
	"bytes"
	"io"
	"testing"

	"github.com/klauspost/compress/flate"
	"github.com/stretchr/testify/require"

	"hotpath/internal/testbed"
)

// blocks returns texts of about the size that the spool compresses at once.
func blocks() (texts [][]byte, size int) {
	var text []byte
	for _, event := range testbed.MixedEvents(10_000, "0000abcd") {
		text = append(append(text, event...), '\n')
		if len(text) >= 256<<10 {
			texts, size, text = append(texts, text), size+len(text), nil
		}
	}
	return texts, size
}

func partOfText(w *Writer, text []byte) Part {
	w.Add(text[:len(text)-1])
	return w.FinishPart()
}

// The peer is the fastest general encoder at hand, at its fastest.
func BenchmarkDeflate(b *testing.B) {
	texts, size := blocks()
	run := func(name string, deflate func(text []byte) int) {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(size))
			var deflated int
			for b.Loop() {
				deflated = 0
				for _, text := range texts {
					deflated += deflate(text)
				}
			}
			b.ReportMetric(float64(size)/float64(deflated), "x-smaller")
		})
	}
	w := new(Writer)
	run("jsongz", func(text []byte) int { return len(partOfText(w, text).Deflated) })

	var out bytes.Buffer
	peer, err := flate.NewWriter(&out, flate.BestSpeed)
	require.NoError(b, err)
	run("klauspost", func(text []byte) int {
		out.Reset()
		peer.Reset(&out)
		_, _ = peer.Write(text)
		_ = peer.Flush()
		return out.Len()
	})
}

func BenchmarkInflate(b *testing.B) {
	texts, size := blocks()
	var parts []Part
	for _, text := range texts {
		parts = append(parts, partOfText(new(Writer), text))
	}
	text := make([]byte, 1<<20)
	run := func(name string, inflate func(Part) error) {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(size))
			for b.Loop() {
				for _, part := range parts {
					require.NoError(b, inflate(part))
				}
			}
		})
	}
	z := new(Inflater)
	run("jsongz", func(p Part) error {
		_, err := z.Inflate(text, p)
		return err
	})
	peer := flate.NewReader(nil)
	run("klauspost", func(p Part) error {
		_ = peer.(flate.Resetter).Reset(bytes.NewReader(p.Deflated), nil)
		_, err := io.ReadFull(peer, text[:p.Size])
		return err
	})
}
