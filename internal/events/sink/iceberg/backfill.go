package iceberg

import (
	"bytes"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"hotpath/internal/events/event"
	"hotpath/internal/events/sink/archive/merge"
	"hotpath/internal/events/sink/iceberg/icetable"
	"hotpath/internal/events/table"
)

const (
	// nearby is how far apart two copies of an event may have been received, as for an archive.
	nearby = time.Hour
	// maxKnownTags take 48 MB.
	maxKnownTags = 3 << 20
)

// A backfill leaves out the events of an import or a replay that the table has. A second run cuts its
// batches elsewhere, so no batch's name can stand for them.
type backfill struct {
	lines []event.Line
	size  int
	// places has each event's place among the lines, and hours the hours in which they were received.
	places map[merge.Tag]int
	hours  map[int64]bool
	// isStored is from the last look at the table, and nil before the first.
	isStored []bool

	// pending counts the batch's events that came twice or were there at the first look. A later look
	// may see the batch's own commit, whose answer was lost.
	pending, duplicates int

	// known has the tags of files that were read, since events in no order need the same files for each batch.
	mu        sync.Mutex
	known     map[string][]merge.Tag
	knownTags int
}

func newBackfill() *backfill {
	return &backfill{places: map[merge.Tag]int{}, hours: map[int64]bool{}, known: map[string][]merge.Tag{}}
}

func (b *backfill) add(row *table.Row, line event.Line) {
	tag := icetable.TagOf(row)
	if _, isRepeat := b.places[tag]; isRepeat {
		b.pending++
		return
	}
	b.places[tag] = len(b.lines)
	b.lines = append(b.lines, bytes.Clone(line))
	b.size += len(line)
	b.hours[time.UnixMilli(row[table.ReceivedAt].Millis).Truncate(time.Hour).Unix()] = true
}

// absent returns the events that the table lacks, and whether they are others than at the last call.
func (b *backfill) absent(ctx context.Context, state *icetable.State) (lines []event.Line, hasChanged bool, err error) {
	contents, err := state.Contents(ctx)
	if err != nil {
		return nil, false, err
	}
	isStored := make([]bool, len(b.lines))
	err = icetable.EachFile(ctx, b.nearbyFiles(contents), func(ctx context.Context, f *icetable.File) error {
		tags, err := b.tagsOf(ctx, contents, f)
		b.mu.Lock()
		defer b.mu.Unlock()
		for _, tag := range tags {
			if place, found := b.places[tag]; found {
				isStored[place] = true
			}
		}
		return err
	})
	if err != nil {
		return nil, false, err
	}
	for i, line := range b.lines {
		if !isStored[i] {
			lines = append(lines, line)
		}
	}
	if b.isStored == nil {
		b.pending += len(b.lines) - len(lines)
	}
	hasChanged, b.isStored = !slices.Equal(isStored, b.isStored), isStored
	return lines, hasChanged, nil
}

func (b *backfill) nearbyFiles(contents *icetable.Contents) (files []*icetable.File) {
	hours := slices.Sorted(maps.Keys(b.hours))
	for _, f := range contents.Data {
		// Only the first hour that is not too early for the file can be early enough for it too.
		i, _ := slices.BinarySearch(hours, f.First.Add(-nearby-time.Hour).Unix())
		if !f.HasPeriod || i < len(hours) && !time.Unix(hours[i], 0).After(f.Last.Add(nearby)) {
			files = append(files, f)
		}
	}
	return files
}

func (b *backfill) tagsOf(ctx context.Context, contents *icetable.Contents, f *icetable.File) ([]merge.Tag, error) {
	// The rows that delete files hide may differ from one look to the next.
	if deleted, err := contents.Deleted(ctx, f); err != nil || len(deleted) > 0 {
		return contents.Tags(ctx, f)
	}
	b.mu.Lock()
	tags, isKnown := b.known[f.Path]
	b.mu.Unlock()
	if isKnown {
		return tags, nil
	}
	tags, err := contents.Tags(ctx, f)
	if err != nil {
		return nil, err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.known[f.Path] = tags
	b.knownTags += cap(tags)
	for path, old := range b.known { // Any will do, and at random some survive a pass over more than fit.
		if b.knownTags <= maxKnownTags {
			break
		}
		b.knownTags -= cap(old)
		delete(b.known, path)
	}
	return tags, nil
}

func (b *backfill) endBatch() {
	b.duplicates += b.pending
	b.lines, b.isStored, b.size, b.pending = nil, nil, 0, 0
	clear(b.places)
	clear(b.hours)
}
