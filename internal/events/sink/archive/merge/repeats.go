package merge

import (
	"cmp"
	"context"
	"encoding/binary"
	"math"

	"github.com/tidwall/gjson"
	"github.com/zeebo/xxh3"

	"hotpath/internal/events/event"
	"hotpath/internal/platform/spill"
)

// A Tag is equal for two copies of one event. At 128 bits, no two other events share one.
type Tag [16]byte

// TagOf goes by the source and the messageId. A line that has no usable id is a copy only of an equal line.
func TagOf(source, id []byte, line event.Line) Tag {
	if !Identifies(id) {
		return xxh3.Hash128(line).Bytes()
	}
	return xxh3.Hash128Seed(id, xxh3.Hash(source)).Bytes()
}

func tagOfStored(line event.Line) Tag {
	source, id := line.Identity()
	return TagOf(source, id, line)
}

// Identifies is false for the likes of true or {}, which intake stores as text and never takes for a repeat.
func Identifies(id []byte) bool {
	if len(id) == 0 || string(id) == "true" || string(id) == "false" {
		return false
	}
	isContainer := (id[0] == '{' || id[0] == '[') && gjson.ValidBytes(id)
	return !isContainer
}

const (
	// partitions is how many parts the tags are split into. One part's are in memory at a time, which
	// for a billion events is about 60 MB.
	partitions    = 1024
	tagBufferSize = 4 << 20
)

// A sighting is where a tag was seen.
type sighting struct {
	number uint64
	hour   hourKey
}

// sightingSize is that of a sighting and its tag in the temporary file.
const sightingSize = 8 + 4 + len(Tag{})

// inArchive is the number of an event that the archive has already.
const inArchive = math.MaxUint64

// A repeatFinder finds the events whose tag has come before, or is in the archive.
type repeatFinder struct {
	tags *spill.Sorter
	// repeated has a bit for each event's number.
	repeated []uint64
}

func (f *repeatFinder) add(tag Tag, at sighting) error {
	var record [sightingSize]byte
	binary.LittleEndian.PutUint64(record[0:], at.number)
	binary.LittleEndian.PutUint32(record[8:], uint32(at.hour))
	copy(record[12:], tag[:])
	partition := binary.LittleEndian.Uint32(tag[:]) % partitions
	return f.tags.Add(partition, record[:], nil)
}

func (f *repeatFinder) isRepeat(number uint64) bool { return f.repeated[number/64]>>(number%64)&1 != 0 }

// resolve marks the repeats among that many events, and tells found of each.
func (f *repeatFinder) resolve(ctx context.Context, events uint64, found func(hourKey)) error {
	defer f.tags.Close()
	if err := f.tags.Finish(); err != nil {
		return err
	}
	f.repeated = make([]uint64, events/64+1)
	mark := func(at sighting) {
		if at.number != inArchive {
			f.repeated[at.number/64] |= 1 << (at.number % 64)
			found(at.hour)
		}
	}
	kept := map[Tag]sighting{}
	visit := func(record []byte) {
		at := sighting{binary.LittleEndian.Uint64(record[0:]), hourKey(binary.LittleEndian.Uint32(record[8:]))}
		tag := Tag(record[12:])
		earlier, seen := kept[tag]
		switch {
		case !seen:
			kept[tag] = at
		case at.number == inArchive:
			mark(earlier)
			kept[tag] = at
		default:
			mark(at)
		}
	}
	reader := f.tags.NewReader()
	for _, partition := range f.tags.Keys() {
		blocks, err := f.tags.Blocks(partition)
		if err != nil || ctx.Err() != nil {
			return cmp.Or(err, ctx.Err())
		}
		for _, block := range blocks {
			if err := reader.Load(block); err != nil {
				return err
			}
			for record := range reader.Heads() {
				visit(record)
			}
		}
		clear(kept)
	}
	return nil
}

// Repeats finds the repeated events among any number, for a caller that reads them again by itself. It
// is used in steps: Add and Exclude, then Resolve, then Has.
type Repeats struct {
	finder repeatFinder
	added  uint64
}

// NewRepeats returns a finder that keeps its tags in a temporary file.
func NewRepeats() *Repeats {
	return &Repeats{finder: repeatFinder{tags: spill.New(sightingSize, tagBufferSize)}}
}

// Add takes the next event. They are numbered from 0.
func (r *Repeats) Add(tag Tag) error {
	r.added++
	return r.finder.add(tag, sighting{number: r.added - 1})
}

// Exclude makes a repeat of every event with that tag.
func (r *Repeats) Exclude(tag Tag) error { return r.finder.add(tag, sighting{number: inArchive}) }

// Resolve ends the adding.
func (r *Repeats) Resolve(ctx context.Context) error {
	return r.finder.resolve(ctx, r.added, func(hourKey) {})
}

// Has reports whether the event with that number is a repeat.
func (r *Repeats) Has(number uint64) bool { return r.finder.isRepeat(number) }

// Close removes the temporary file.
func (r *Repeats) Close() { r.finder.tags.Close() }
