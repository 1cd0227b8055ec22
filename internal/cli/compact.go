package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"hotpath/internal/events/deliver"
	"hotpath/internal/events/sink/archive"
	"hotpath/internal/events/sink/archive/merge"
	"hotpath/internal/events/sink/archive/rewrite"
	"hotpath/internal/events/sink/iceberg"
	"hotpath/internal/platform/goruntime"
	"hotpath/internal/platform/terminal"
)

func compactCommand(g *globals) *cobra.Command {
	var name, sinceText string
	var wait time.Duration
	cmd := &cobra.Command{
		Use:   "compact --sink NAME",
		Short: "Merge the small files of an archive or an Iceberg table, and drop repeated events",
		Long: "Merge the files of each finished hour in a folder or S3 sink, and drop the events that several nodes or imports\n" +
			"repeated. It is safe beside running servers and other commands. If it is killed it loses nothing, and the next\n" +
			"run finishes the job. In an archive it touches only files that Hotpath wrote.\n\n" +
			"In an Iceberg table it merges each day's small files, and the manifests. It also expires snapshots as the table's\n" +
			"properties say, after five days by default, and deletes files of over three days that no snapshot has.",
		Example: "  hotpath compact --sink lake --since 2d",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			since, _, err := parseRange(sinceText, "", time.Now())
			if err != nil {
				return err
			}
			c, err := g.load()
			if err != nil {
				return err
			}
			sinks, err := chooseSinks(c, []string{name})
			if err != nil {
				return err
			}
			goruntime.LimitMemory(rewriteMemory)
			waiting := func(holder rewrite.Holder) {
				fmt.Fprintln(cmd.ErrOrStderr(), "waiting for", terminal.Text(holder.String()))
			}
			compact := compactArchive
			if _, isIceberg := sinks[0].BackEnd.(*iceberg.Config); isIceberg {
				compact = compactIceberg
			}
			if err := compact(cmd, sinks[0], since, rewrite.Options{Command: "compact", Wait: wait, Waiting: waiting}); err != nil {
				return fmt.Errorf("sink %s: %w", name, err)
			}
			return nil
		},
	}
	cmd.Flags().StringVar(&name, "sink", "", "the `name` of a folder, S3 or Iceberg sink")
	cmd.Flags().StringVar(&sinceText, "since", "", "start with the hour, or for Iceberg the day, that holds "+timeUsage)
	addWaitFlag(cmd, &wait)
	cobra.CheckErr(cmd.MarkFlagRequired("sink"))
	completeFlags(cmd, map[string]cobra.CompletionFunc{"sink": g.fromIngest(sinkNames)})
	return cmd
}

func compactArchive(cmd *cobra.Command, sink *deliver.Config, since time.Time, o rewrite.Options) error {
	ctx, out := cmd.Context(), cmd.OutOrStdout()
	files, err := rewrite.Open(ctx, sink)
	if err != nil {
		return err
	}
	lease, err := files.Acquire(ctx, o)
	if err != nil {
		return err
	}

	hours, unreadable := 0, 0
	total, err := merge.Compact(ctx, lease, merge.CompactOptions{
		Since: since,
		Until: time.Now(),
		Merged: func(hour time.Time, c merge.Compaction) {
			hours++
			fmt.Fprintf(out, "%s: %s\n", strings.TrimSuffix(archive.Partition(hour), "/"), describeCompaction(c))
		},
		Unreadable: func(failure *rewrite.FileError) {
			unreadable++
			fmt.Fprintln(out, terminal.Text("cannot read "+failure.Error()))
		},
	})
	releaseErr := lease.Release()
	fmt.Fprintf(out, "compacted %s: %s\n", english.Plural(hours, "hour", ""), describeCompaction(total))
	if err := cmp.Or(err, releaseErr); err != nil {
		return unfinishedCompaction(ctx, err)
	}
	if unreadable > 0 {
		return fmt.Errorf("%s could not be read, and stayed in place", english.Plural(unreadable, "file", ""))
	}
	return nil
}

func unfinishedCompaction(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		err = errors.New("interrupted")
	}
	return fmt.Errorf("%w\nnothing is lost, and the next run finishes the job", err)
}

func describeCompaction(c merge.Compaction) string {
	return fmt.Sprintf("%s into %d, with %s; %s dropped", english.Plural(c.Removed, "file", ""), c.Added,
		english.Plural(c.Events, "event", ""), english.Plural(c.Repeats, "duplicate", ""))
}
