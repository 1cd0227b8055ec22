package jsongz

import (
	"bufio"
	"bytes"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/klauspost/compress/gzip"
)

// events returns tracks of that many kinds, each with properties of its own, from a thousand users.
func events(kinds, n int) (lines [][]byte) {
	rng := rand.New(rand.NewPCG(1, 2))
	word := func(seed int) string {
		r := rand.New(rand.NewPCG(uint64(seed), 0))
		return strings.Map(func(c rune) rune { return c - ' ' + 'a' }, string(noise(r, 4+r.IntN(6), 26)))
	}
	id := func(r *rand.Rand) string {
		return fmt.Sprintf("%08x-%04x-4%03x-%04x-%012x", r.Uint32(), r.IntN(1<<16), r.IntN(1<<12), r.IntN(1<<16), r.Int64N(1<<48))
	}
	for range n {
		kind, user, page := rng.IntN(kinds), rng.IntN(1000), word(rng.IntN(8*kinds))
		var properties []string
		for i := range 6 + kind%5 {
			value := []any{rng.IntN(1000), `"` + word(rng.IntN(4*kinds)) + `"`, rng.IntN(2) == 0}[(kind+i)%3]
			properties = append(properties, fmt.Sprintf(`"%s_%s":%v`, word(kind), word(kind+i), value))
		}
		lines = append(lines, fmt.Appendf(nil, `{"type":"track","event":"%s %s","userId":"u-%d","anonymousId":%q,"properties":{%s},`+
			`"context":{"library":{"name":"analytics.js","version":"next-1.84.3"},"page":{"path":"/%s","url":"https://shop.example/%[6]s"},`+
			`"userAgent":"Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/%d.0"},"messageId":%q,`+
			`"timestamp":"2026-11-03T20:41:%02d.%03dZ","receivedAt":"2026-11-03T20:42:00.000Z","sourceName":"web"}`,
			word(kind), word(kind+1), user, id(rand.New(rand.NewPCG(uint64(user), 1))), strings.Join(properties, ","),
			page, 100+user%kinds, id(rng), rng.IntN(60), rng.IntN(1000)))
	}
	return lines
}

// general is the fastest general encoder at hand, at its fastest.
type general struct {
	file  bytes.Buffer
	gzip  *gzip.Writer
	lines *bufio.Writer
}

func newGeneral() *general {
	z, _ := gzip.NewWriterLevel(nil, gzip.BestSpeed)
	return &general{gzip: z, lines: bufio.NewWriterSize(z, 16<<10)}
}

func (g *general) compress(lines [][]byte) (size int) {
	g.file.Reset()
	g.gzip.Reset(&g.file)
	for _, line := range lines {
		_, _ = g.lines.Write(line)
		_ = g.lines.WriteByte('\n')
	}
	_ = g.lines.Flush()
	_ = g.gzip.Close()
	return g.file.Len()
}

func BenchmarkCompress(b *testing.B) {
	for _, kinds := range []int{1, 60} {
		lines, w := events(kinds, 10_000), new(Writer)
		text := len(bytes.Join(lines, []byte("\n")))
		run := func(name string, compress func([][]byte) int) {
			b.Run(fmt.Sprintf("kinds=%d/%s", kinds, name), func(b *testing.B) {
				b.SetBytes(int64(text))
				var size int
				for b.Loop() {
					size = compress(lines)
				}
				b.ReportMetric(float64(text)/float64(size), "x-smaller")
			})
		}
		run("jsongz", func(lines [][]byte) int { return len(compress(w, lines)) })
		run("klauspost", newGeneral().compress)
	}
}
