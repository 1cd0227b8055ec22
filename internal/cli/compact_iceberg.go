package cli

import (
	"fmt"
	"time"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"hotpath/internal/events/deliver"
	"hotpath/internal/events/sink/archive/merge"
	"hotpath/internal/events/sink/archive/rewrite"
	"hotpath/internal/events/sink/iceberg"
	"hotpath/internal/events/sink/iceberg/maintain"
	"hotpath/internal/platform/terminal"
)

func compactIceberg(cmd *cobra.Command, sink *deliver.Config, since time.Time, lease rewrite.Options) error {
	ctx, out := cmd.Context(), cmd.OutOrStdout()
	table, err := sink.BackEnd.(*iceberg.Config).OpenTable(ctx, sink.URL)
	if err != nil {
		return err
	}
	defer table.Close()

	var total merge.Compaction
	days, failures := 0, 0
	cleanup, err := maintain.Compact(ctx, table, maintain.CompactOptions{
		Lease: lease,
		Since: since,
		Merged: func(day string, c merge.Compaction) {
			days++
			total = merge.Compaction{Removed: total.Removed + c.Removed, Added: total.Added + c.Added, Events: total.Events + c.Events, Repeats: total.Repeats + c.Repeats}
			fmt.Fprintf(out, "%s: %s\n", day, describeCompaction(c))
		},
		Failed: func(day string, err error) {
			failures++
			fmt.Fprintln(out, terminal.Text(fmt.Sprintf("%s: cannot merge: %v", day, err)))
		},
	})
	fmt.Fprintf(out, "compacted %s: %s\n", english.Plural(days, "day", ""), describeCompaction(total))
	if err != nil {
		return unfinishedCompaction(ctx, err)
	}
	fmt.Fprintf(out, "%s into %d; %s expired; %s deleted\n", english.Plural(cleanup.ManifestsBefore, "manifest", ""), cleanup.ManifestsAfter,
		english.Plural(cleanup.Snapshots, "snapshot", ""), english.Plural(cleanup.Orphans, "orphan", ""))
	if failures > 0 {
		return fmt.Errorf("%s could not be merged, and stayed as before", english.Plural(failures, "day", ""))
	}
	return nil
}
