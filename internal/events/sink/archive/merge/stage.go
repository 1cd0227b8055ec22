package merge

import (
	"cmp"
	"context"
	"encoding/binary"
	"sync"

	"golang.org/x/sync/errgroup"

	"hotpath/internal/events/sink/archive"
	"hotpath/internal/events/sink/archive/rewrite"
	"hotpath/internal/platform/goruntime"
	"hotpath/internal/platform/jsongz"
	"hotpath/internal/platform/spill"
)

const (
	// maxFileSize is of a file's lines before compression. Engines read one gzip file on one core,
	// so a busy hour is better off with several.
	maxFileSize = 128 << 20
	// maxEncoders bounds memory, since a Parquet encoder holds a row group.
	maxEncoders = 4
)

// Stage writes the events that are kept, several files at a time. It calls staged with each file
// and its count of events, never twice at once.
func (m *Merger) Stage(ctx context.Context, lease *rewrite.Lease, format archive.Format, staged func(rewrite.Staged, int) error) error {
	var mu sync.Mutex
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(min(goruntime.Cores()+1, maxEncoders)) // One is usually waiting for the store.
	for _, key := range m.lines.Keys() {
		hour := hourKey(key)
		if m.inHour[hour] == 0 {
			continue
		}
		blocks, err := m.lines.Blocks(key)
		if err != nil || ctx.Err() != nil {
			return cmp.Or(group.Wait(), err, context.Cause(ctx))
		}
		for _, part := range splitEvenly(blocks) {
			fileKey := lease.NewKey(hour.start(), format)
			group.Go(func() error {
				file, events, err := m.stageFile(ctx, lease, fileKey, part)
				if err != nil || events == 0 {
					return err
				}
				mu.Lock()
				defer mu.Unlock()
				return staged(file, events)
			})
		}
	}
	return group.Wait()
}

// splitEvenly cuts an hour into the fewest files of about maxFileSize or less.
func splitEvenly(blocks []spill.Block) [][]spill.Block {
	total := 0
	for _, block := range blocks {
		total += block.Size()
	}
	parts := make([][]spill.Block, total/maxFileSize+1)
	before := 0
	for _, block := range blocks {
		i := before * len(parts) / total
		parts[i] = append(parts[i], block)
		before += block.Size()
	}
	return parts
}

func (m *Merger) stageFile(ctx context.Context, lease *rewrite.Lease, key string, blocks []spill.Block) (file rewrite.Staged, events int, err error) {
	reader := m.lines.NewReader()
	file, err = lease.Stage(ctx, key, func(encoder archive.Encoder) error {
		for _, block := range blocks {
			if err := cmp.Or(ctx.Err(), reader.Load(block)); err != nil {
				return err
			}
			kept := 0
			for number := range reader.Heads() {
				if m.keeps(number) {
					kept++
				}
			}
			events += kept
			if err := m.encode(encoder, reader, kept, block.Records()); err != nil {
				return err
			}
		}
		return nil
	})
	return file, events, err
}

func (m *Merger) keeps(number []byte) bool {
	return !m.repeats.isRepeat(binary.LittleEndian.Uint64(number))
}

// A joiner is an encoder that takes compressed lines as they are.
type joiner interface{ Join(jsongz.Part) error }

// encode adds the events that are kept, out of all in the reader's block.
func (m *Merger) encode(encoder archive.Encoder, reader *spill.Reader, kept, all int) error {
	if kept == 0 {
		return nil
	}
	part, isCompressed := reader.Part()
	joining, canJoin := encoder.(joiner)
	if canJoin && isCompressed && kept == all {
		return joining.Join(part)
	}
	return reader.Each(func(number, line []byte) error {
		if !m.keeps(number) {
			return nil
		}
		return encoder.Add(line)
	})
}
