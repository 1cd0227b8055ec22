package cli

import (
	"cmp"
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
	"hotpath/internal/platform/goruntime"
	"hotpath/internal/platform/terminal"
)

func compactCommand(g *globals) *cobra.Command {
	var name, sinceText string
	var wait time.Duration
	cmd := &cobra.Command{
		Use:   "compact --sink NAME",
		Short: "Merge an archive's files hour by hour, and drop repeated events",
		Long: "Merge the files of each finished hour in a folder or S3 sink, and drop the events that several nodes or imports\n" +
			"repeated. It is safe beside running servers and other commands. If it is killed it loses nothing, and the next\n" +
			"run finishes the job. It touches only files that Hotpath wrote.",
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
			if err := runCompact(cmd, sinks[0], since, wait); err != nil {
				return fmt.Errorf("sink %s: %w", name, err)
			}
			return nil
		},
	}
	cmd.Flags().StringVar(&name, "sink", "", "the `name` of a folder or S3 sink")
	cmd.Flags().StringVar(&sinceText, "since", "", "start with the hour that holds "+timeUsage)
	addWaitFlag(cmd, &wait)
	cobra.CheckErr(cmd.MarkFlagRequired("sink"))
	completeFlags(cmd, map[string]cobra.CompletionFunc{"sink": g.fromIngest(sinkNames)})
	return cmd
}

func runCompact(cmd *cobra.Command, sink *deliver.Config, since time.Time, wait time.Duration) error {
	ctx, out := cmd.Context(), cmd.OutOrStdout()
	goruntime.LimitMemory(rewriteMemory)
	files, err := rewrite.Open(ctx, sink)
	if err != nil {
		return err
	}
	waiting := func(holder rewrite.Holder) {
		fmt.Fprintln(cmd.ErrOrStderr(), "waiting for", terminal.Text(holder.String()))
	}
	lease, err := files.Acquire(ctx, rewrite.Options{Command: "compact", Wait: wait, Waiting: waiting})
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
	if ctx.Err() != nil && err != nil {
		err = errors.New("interrupted")
	}
	if err := cmp.Or(err, releaseErr); err != nil {
		return fmt.Errorf("%w\nnothing is lost, and the next run finishes the job", err)
	}
	if unreadable > 0 {
		return fmt.Errorf("%s could not be read, and stayed in place", english.Plural(unreadable, "file", ""))
	}
	return nil
}

func describeCompaction(c merge.Compaction) string {
	return fmt.Sprintf("%s into %d, with %s; %s dropped", english.Plural(c.Removed, "file", ""), c.Added,
		english.Plural(c.Events, "event", ""), english.Plural(c.Repeats, "duplicate", ""))
}
