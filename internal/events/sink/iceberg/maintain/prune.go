package maintain

import (
	"context"
	"fmt"
	"slices"
	"time"

	"hotpath/internal/events/sink"
	"hotpath/internal/events/sink/archive/rewrite"
	"hotpath/internal/events/sink/iceberg/icetable"
	"hotpath/internal/events/table"
)

// Prune deletes the events that meet the conditions from the head, or with dryRun counts them. Earlier
// snapshots stay, so that a mistake can be rolled back.
func Prune(ctx context.Context, t *icetable.Table, c sink.Conditions, lease rewrite.Options, dryRun bool) (sink.Erasure, error) {
	s, err := t.Load(ctx)
	if err != nil {
		return unlessAbsent(t, err)
	}
	r := newRemoval(t, conditions{&c}, dryRun)
	run := func() error { return r.run(ctx, func(*icetable.Contents) error { return nil }) }
	if dryRun {
		err = run()
	} else {
		err = underLease(ctx, s, lease, run)
	}
	done := r.result()
	if r.files > 0 {
		done.Remains = fmt.Sprintf("earlier snapshots, and their files, until `hotpath compact` or another engine expires them after %.4g days", tablesRetention(s).age.Hours()/24)
	}
	return done, err
}

type conditions struct{ *sink.Conditions }

func (c conditions) judge(f *icetable.File) verdict {
	switch {
	case !f.HasPeriod:
		return some
	case !c.Overlaps(f.First, f.Last):
		return none
	case c.Covers(f.First, f.Last):
		return all
	}
	return some
}

func (conditions) columns() []int {
	return []int{table.Type, table.Event, table.Name, table.SourceName, table.ReceivedAt}
}

func (c conditions) selects(row *table.Row) bool {
	var name []byte
	switch string(row[table.Type].Bytes) {
	case "track":
		name = row[table.Event].Bytes
	case "page", "screen":
		name = row[table.Name].Bytes
	}
	isAmong := func(wanted []string, value []byte) bool {
		return len(wanted) == 0 || value != nil && slices.Contains(wanted, string(value))
	}
	at := time.UnixMilli(row[table.ReceivedAt].Millis)
	isInPeriod := !c.HasPeriod() || row[table.ReceivedAt].Valid && c.Overlaps(at, at)
	return isInPeriod && isAmong(c.Sources, row[table.SourceName].Bytes) && isAmong(c.Events, name)
}
