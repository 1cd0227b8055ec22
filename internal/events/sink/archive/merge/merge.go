// Package merge gathers events into few files for each hour of an archive, without repeats and in
// bounded memory. `hotpath import` feeds it from any files, and [Compact] from the archive's own.
package merge

import (
	"context"
	"encoding/binary"
	"maps"
	"slices"
	"sync"
	"time"

	"hotpath/internal/events/event"
	"hotpath/internal/events/sink/archive/rewrite"
	"hotpath/internal/platform/spill"
)

// BufferSize suits a process with one [Merger]. The larger it is, the fewer pieces each hour of an
// unordered input is cut into.
const BufferSize = 24 << 20

// numberSize is that of an event's number, which is kept with its line.
const numberSize = 8

// An hourKey counts hours from 1970.
type hourKey uint32

func keyOf(t time.Time) hourKey { return hourKey(t.Unix() / 3600) }

func (k hourKey) start() time.Time { return time.Unix(int64(k)*3600, 0).UTC() }

// A Merger is used in steps: Add and Exclude, then Resolve, then Stage. Of the copies of an event
// it keeps the first, and within an hour it keeps their order.
type Merger struct {
	lines   *spill.Sorter
	repeats repeatFinder
	added   uint64
	// inHour counts each hour's events, less the repeats once they are resolved.
	inHour map[hourKey]int
}

// New returns a merger that holds twice bufferSize in memory, and the rest in temporary files.
func New(bufferSize int) *Merger {
	return &Merger{lines: spill.New(numberSize, bufferSize), repeats: repeatFinder{tags: spill.New(sightingSize, tagBufferSize)}, inHour: map[hourKey]int{}}
}

// Add takes an event that was received in 1970 or later. With a nil line it is only counted.
func (m *Merger) Add(received time.Time, tag Tag, line event.Line) error {
	at := sighting{m.added, keyOf(received)}
	m.added++
	m.inHour[at.hour]++
	if err := m.repeats.add(tag, at); err != nil {
		return err
	}
	if line == nil {
		return nil
	}
	var number [numberSize]byte
	binary.LittleEndian.PutUint64(number[:], at.number)
	return m.lines.Add(uint32(at.hour), number[:], line)
}

// Exclude makes a repeat of every event that one of the files has. It returns the files that could
// not be read to their end, of which a part may have counted.
func (m *Merger) Exclude(ctx context.Context, a *rewrite.Archive, files rewrite.Files) ([]*rewrite.FileError, error) {
	var mu sync.Mutex
	return a.Scan(ctx, files, func(_ rewrite.File, line event.Line) {
		tag := tagOfStored(line)
		mu.Lock()
		defer mu.Unlock()
		_ = m.repeats.add(tag, sighting{number: inArchive}) // Resolve returns the error again.
	})
}

// Nearby lists the archive's files that may have copies of the added events: those of the same
// hours and of the hours next to them, since two nodes may get an event on either side of the stroke.
func (m *Merger) Nearby(ctx context.Context, a *rewrite.Archive) rewrite.Files {
	return func(yield func(rewrite.File, error) bool) {
		hours := slices.Sorted(maps.Keys(m.inHour))
		if len(hours) == 0 {
			return
		}
		first, last := hours[0].start().Add(-time.Hour), hours[len(hours)-1].start().Add(time.Hour)
		for files, err := range a.Hours(ctx, first) {
			if err != nil {
				yield(rewrite.File{}, err)
				return
			}
			if files[0].Hour.After(last) {
				return
			}
			hour := keyOf(files[0].Hour)
			if m.inHour[hour-1]+m.inHour[hour]+m.inHour[hour+1] == 0 {
				continue
			}
			for _, file := range files {
				if file.Format != nil && !yield(file, nil) {
					return
				}
			}
		}
	}
}

// Resolve ends the adding. It returns how many events are kept, and how many are repeats.
func (m *Merger) Resolve(ctx context.Context) (kept, repeats int, err error) {
	if err := m.lines.Finish(); err != nil {
		return 0, 0, err
	}
	err = m.repeats.resolve(ctx, m.added, func(hour hourKey) {
		m.inHour[hour]--
		repeats++
	})
	return int(m.added) - repeats, repeats, err
}

// Close removes the temporary files.
func (m *Merger) Close() {
	m.lines.Close()
	m.repeats.tags.Close()
}
