package bigquery

import (
	"bufio"
	"bytes"
	"io"
	"iter"
	"slices"
	"strings"
	"sync"

	"github.com/klauspost/compress/zstd"
)

const (
	blockSize = 512 << 10
	// maxLoose is how much of a store's lines may wait to be compressed, however many piles they are in.
	maxLoose = 8 << 20
)

// The options are valid, so neither can fail. Both are safe for concurrent use.
var (
	compressor = sync.OnceValue(func() *zstd.Encoder {
		e, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(blockSize))
		return e
	})
	decompressor = sync.OnceValue(func() *zstd.Decoder {
		d, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(2))
		return d
	})
)

// A store keeps piles of lines compressed in memory. Loads are rationed, so a batch must be far larger than
// its plain text could be, and a disk that is full must not keep the spool from being emptied.
type store struct {
	piles []*pile
	// packed and loose are the bytes of their blocks, and of their other lines.
	packed, loose int
}

// A pile is lines in order. Once all are added, any goroutine may read it.
type pile struct {
	store  *store
	blocks [][]byte
	loose  []byte
	// lines counts them, and size their plain bytes.
	lines, size int
}

func (s *store) newPile() *pile {
	p := &pile{store: s}
	s.piles = append(s.piles, p)
	return p
}

// add takes a line in parts.
func (p *pile) add(parts ...[]byte) {
	before := len(p.loose)
	for _, part := range parts {
		p.loose = append(p.loose, part...)
	}
	p.loose = append(p.loose, '\n')
	p.lines++
	p.size += len(p.loose) - before
	p.store.loose += len(p.loose) - before
	if len(p.loose) >= blockSize {
		p.pack()
	}
	if p.store.loose > maxLoose {
		for _, other := range p.store.piles {
			other.pack()
		}
	}
}

func (p *pile) pack() {
	if len(p.loose) == 0 {
		return
	}
	block := slices.Clone(compressor().EncodeAll(p.loose, nil)) // without its spare room
	p.store.packed += len(block)
	p.store.loose -= len(p.loose)
	p.blocks, p.loose = append(p.blocks, block), nil
}

// all gives each line with its number and its line break. A line lasts until the next.
func (p *pile) all() iter.Seq2[int, []byte] {
	return func(yield func(int, []byte) bool) {
		var buffer []byte
		number := 0
		for i := range len(p.blocks) + 1 {
			text := p.loose
			if i < len(p.blocks) {
				buffer = unpack(buffer[:0], p.blocks[i])
				text = buffer
			}
			for line := range bytes.Lines(text) {
				if !yield(number, line) {
					return
				}
				number++
			}
		}
	}
}

// writeTo writes the lines with these numbers, which rise, or all for nil. rewrite may be nil too.
func (p *pile) writeTo(to io.Writer, numbers []int, rewrite func([]byte) []byte) error {
	buffered := bufio.NewWriterSize(to, 64<<10)
	for number, line := range p.all() {
		if _, isChosen := slices.BinarySearch(numbers, number); !isChosen && numbers != nil {
			continue
		}
		if rewrite != nil {
			line = rewrite(line)
		}
		if _, err := buffered.Write(line); err != nil {
			return err
		}
	}
	return buffered.Flush()
}

func unpack(buffer, block []byte) []byte {
	text, err := decompressor().DecodeAll(block, buffer)
	if err != nil {
		panic(err) // The block has not left this process's memory.
	}
	return text
}

// groups gives the lines without their breaks, about so many bytes at a time.
func (p *pile) groups(size int) iter.Seq[[]string] {
	return func(yield func([]string) bool) {
		var group []string
		left := size
		for number, line := range p.all() {
			group = append(group, strings.TrimSuffix(string(line), "\n"))
			if left -= len(line); left > 0 && number < p.lines-1 {
				continue
			}
			if !yield(group) {
				return
			}
			group, left = nil, size
		}
	}
}
