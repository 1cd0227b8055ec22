package spool

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"hotpath/internal/platform/disk"
)

// A Gap is records that a reader could not be given. It is the error of [Reader.Next], after which
// the reader is at To.
type Gap struct {
	From, To Position
	// Expired means that retention removed the records. Otherwise they were damaged or deleted.
	Expired bool
}

// Records is how many are missing.
func (g *Gap) Records() uint64 { return g.To.Seq - g.From.Seq }

func (g *Gap) Error() string {
	return fmt.Sprintf("%d records are missing from the spool, from number %d", g.Records(), g.From.Seq)
}

func isGap(err error) bool {
	_, ok := errors.AsType[*Gap](err)
	return ok
}

func (g *Gap) covers(seq uint64) bool { return g.From.Seq <= seq && seq < g.To.Seq }

// IsLost reports whether a record has been found damaged or deleted.
func (g *Group) IsLost(seq uint64) bool {
	return slices.ContainsFunc(g.log.losses, func(lost Gap) bool { return lost.covers(seq) })
}

// Losses counts the stretches of damage found so far.
func (g *Group) Losses() int { return len(g.log.losses) }

// Losses returns the stretches of damage in the order that they were found, not to be changed.
func (l *Log) Losses() []Gap {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.losses
}

// noteLoss returns how many of the records from `from` up to `to` were not yet known to be lost.
func (l *Log) noteLoss(from, to uint64) (fresh uint64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for from < to {
		known := slices.IndexFunc(l.losses, func(lost Gap) bool { return lost.covers(from) })
		if known >= 0 {
			from = l.losses[known].To.Seq
			continue
		}
		end := to
		for _, lost := range l.losses {
			if lost.From.Seq > from {
				end = min(end, lost.From.Seq)
			}
		}
		l.losses = append(l.losses, Gap{From: Position{from}, To: Position{end}})
		l.metrics.damaged.Inc()
		fresh += end - from
		from = end
	}
	l.metrics.lost.Add(float64(fresh))
	return fresh
}

// reportLoss logs and counts lost records, once however often they are found.
func (l *Log) reportLoss(from, to uint64, details ...any) {
	if l.noteLoss(from, to) > 0 {
		l.logLoss(from, to, details...)
	}
}

func (l *Log) logLoss(from, to uint64, details ...any) {
	l.log.With("events", to-from, "first", from).Error("the spool is damaged; a sink that had not yet got these events never will", details...)
}

// damaged returns the gap for an unreadable stretch of the reader's file. The first reader to find it
// reports it and keeps a copy. Failing to must not hold up the records that follow.
func (r *Reader) damaged(from, to location) *Gap {
	l := r.log
	gap := &Gap{From: r.at, To: to.position()}
	if l.isReadOnly || l.noteLoss(from.seq, to.seq) == 0 {
		return gap
	}
	details := []any{"file", l.path(r.file.segment)}
	name := filepath.Join(l.dir, "damaged", fmt.Sprintf("%020d.bin", from.offset))
	kept, err := r.copyDamage(name, from.offset, to.offset)
	switch {
	case err != nil:
		details = append(details, "cause", "a checksum is wrong", "copy_error", err)
	case kept == 0:
		details = append(details, "cause", "the file is cut short, or the next one was deleted")
	default:
		details = append(details, "cause", "a checksum is wrong", "copy", name, "bytes", kept)
	}
	l.logLoss(from.seq, to.seq, details...)
	return gap
}

func (r *Reader) copyDamage(name string, from, to uint64) (bytes int, err error) {
	// The stretch may run on through any number of deleted segments.
	size, err := r.file.file.Size()
	if err != nil {
		return 0, err
	}
	inFile := size - r.file.segment.fileOffset(from)
	if inFile <= 0 || to <= from {
		return 0, nil
	}
	data, err := r.file.bytes(from, int(min(to-from, uint64(inFile))))
	if err != nil {
		return 0, err
	}
	r.file.buffer = nil // It may be large, and a write that hangs keeps it.
	if err := disk.MkdirAll(r.log.fs, filepath.Dir(name)); err != nil {
		return 0, err
	}
	return len(data), disk.Replace(r.log.fs, name, data)
}
