package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"hotpath/internal/events/deliver"
	"hotpath/internal/events/sink"
	"hotpath/internal/events/sink/archive/rewrite"
	"hotpath/internal/platform/goruntime"
	"hotpath/internal/platform/terminal"
)

type pruneFlags struct {
	sinks, sources, events []string
	since, until           string
	deletes                bool
	wait                   time.Duration
}

func pruneCommand(g *globals) *cobra.Command {
	var f pruneFlags
	cmd := &cobra.Command{
		Use:   "prune --sink NAME [--since TIME] [--until TIME] [--source NAME] [--event NAME]",
		Short: "Delete stored events by time, source or name",
		Long: "Delete the events that meet all the conditions from archives and databases: old ones, or those of a bad\n" +
			"release. Times are of receivedAt. Without --yes it only counts. It is safe beside running servers and other\n" +
			"commands. If it is killed, run it again.",
		Example: "  hotpath prune --sink lake --sink warehouse --until 400d --yes\n  hotpath prune --sink lake --source ios --event 'Debug Ping' --since 2026-03-01",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return f.run(cmd, g) },
	}
	flags := cmd.Flags()
	flags.StringArrayVar(&f.sinks, "sink", nil, "the `name` of an archive or a database; may be repeated")
	flags.StringVar(&f.since, "since", "", "only events received from "+timeUsage)
	flags.StringVar(&f.until, "until", "", "only events received before "+timeUsage)
	flags.StringArrayVar(&f.sources, "source", nil, "only events of the source with this `name`; may be repeated")
	flags.StringArrayVar(&f.events, "event", nil, "only tracks, pages and screens with exactly this `name`; may be repeated")
	flags.BoolVar(&f.deletes, "yes", false, "delete the events, which cannot be undone")
	addWaitFlag(cmd, &f.wait)
	cobra.CheckErr(cmd.MarkFlagRequired("sink"))
	completeFlags(cmd, map[string]cobra.CompletionFunc{"sink": g.fromIngest(storeSinkNames), "source": g.fromIngest(sourceNames)})
	return cmd
}

func (f *pruneFlags) conditions(cmd *cobra.Command) (c sink.Conditions, err error) {
	since, until, err := parseRange(f.since, f.until, time.Now())
	if err != nil {
		return c, err
	}
	// An empty value, as from a variable that is not set, must not widen what is deleted.
	for flag, isEmpty := range map[string]bool{
		"since": since.IsZero(), "until": until.IsZero(),
		"sink": slices.Contains(f.sinks, ""), "source": slices.Contains(f.sources, ""), "event": slices.Contains(f.events, ""),
	} {
		if isEmpty && cmd.Flags().Changed(flag) {
			return c, fmt.Errorf("--%s was given no value", flag)
		}
	}
	roundUp := func(t time.Time) time.Time { return t.Add(time.Millisecond - 1).Truncate(time.Millisecond).UTC() }
	c = sink.Conditions{Since: roundUp(since), Until: roundUp(until), Sources: f.sources, Events: f.events}
	if c.IsEmpty() {
		return c, errors.New("give at least one of --since, --until, --source and --event")
	}
	return c, nil
}

func (f *pruneFlags) run(cmd *cobra.Command, g *globals) error {
	conditions, err := f.conditions(cmd)
	if err != nil {
		return err
	}
	c, err := g.load()
	if err != nil {
		return err
	}
	sinks, err := chooseSinks(c, f.sinks)
	if err != nil {
		return err
	}
	goruntime.LimitMemory(rewriteMemory)
	pruners := make([]sink.Pruner, len(sinks))
	for i, settings := range sinks {
		if err := c.Folder().CheckNotRoot(); err != nil && f.deletes && settings.BackEnd.Traits().Local {
			return err
		}
		if pruners[i], err = f.open(cmd, settings); err != nil {
			return fmt.Errorf("sink %s: %w", settings.Name, err)
		}
		if opened, ok := pruners[i].(sink.Sink); ok {
			defer opened.Close()
		}
	}

	ctx, out := cmd.Context(), cmd.OutOrStdout()
	fmt.Fprintln(out, terminal.Text(describeConditions(&conditions)))
	var failures error
	for i, settings := range sinks {
		if err := f.pruneOne(ctx, out, settings.Name, pruners[i], conditions); err != nil {
			failures = errors.Join(failures, fmt.Errorf("sink %s: %w", settings.Name, err))
		}
		if settings.BackEnd.Traits().Local && len(c.Peers) > 0 {
			fmt.Fprintln(out, "  not touched: the peers' folders of this sink, unless they share this one")
		}
	}
	switch {
	case ctx.Err() != nil && failures != nil:
		return errors.New("interrupted; run it again")
	case failures != nil:
		return fmt.Errorf("%w\nnot all of the events were reached; mend the cause, and run it again", failures)
	case !f.deletes:
		fmt.Fprintln(out, "nothing was changed; add --yes to delete")
	}
	return nil
}

func (f *pruneFlags) open(cmd *cobra.Command, settings *deliver.Config) (sink.Pruner, error) {
	waiting := func(holder rewrite.Holder) {
		fmt.Fprintln(cmd.ErrOrStderr(), "waiting for", terminal.Text(holder.String()))
	}
	lease := rewrite.Options{Command: "prune", Wait: f.wait, Waiting: waiting}
	files, err := rewrite.Open(cmd.Context(), settings)
	if !errors.Is(err, rewrite.ErrNotAnArchive) {
		return rewrite.Pruner{Archive: files, Lease: lease}, err
	}
	log := slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), &slog.HandlerOptions{Level: slog.LevelWarn}))
	opened, err := settings.Open(cmd.Context(), "prune-"+settings.Name, log)
	if err != nil {
		return nil, err
	}
	if leaser, ok := opened.(rewrite.Leaser); ok {
		leaser.LeaseWith(lease)
	}
	pruner, ok := opened.(sink.Pruner)
	if !ok {
		opened.Close()
		return nil, errors.New("what it has been sent cannot be taken back; only an archive or a database can be pruned")
	}
	return pruner, nil
}

func (f *pruneFlags) pruneOne(ctx context.Context, out io.Writer, name string, pruner sink.Pruner, c sink.Conditions) error {
	prune, verb := pruner.CountPrunable, "would delete"
	if f.deletes {
		prune, verb = pruner.Prune, "deleted"
	}
	done, err := prune(ctx, c)
	summary := verb + " " + english.Plural(int(done.Events), "event", "")
	if done.Files > 0 {
		summary += " in " + english.Plural(done.Files, "file", "")
	}
	if err != nil && done.Events == 0 {
		summary = "failed"
	} else if err != nil {
		summary += ", and failed"
	}
	fmt.Fprintf(out, "%s: %s\n", name, summary)

	var details []string
	for _, table := range slices.Sorted(maps.Keys(done.Rows)) {
		if rows := done.Rows[table]; rows > 0 {
			details = append(details, english.Plural(int(rows), "row", "")+" of "+table)
		}
	}
	for _, skipped := range done.Skipped {
		details = append(details, "not touched: "+skipped)
	}
	if done.Remains != "" && f.deletes && done.Events > 0 {
		details = append(details, "not touched: "+done.Remains)
	}
	if done.Statement != "" {
		details = append(details, "run this: "+done.Statement+";")
	}
	for _, detail := range details {
		fmt.Fprintln(out, "  "+terminal.Text(detail))
	}
	return err
}

// describeConditions shows what a time such as 30d has come to.
func describeConditions(c *sink.Conditions) string {
	var parts []string
	if !c.Since.IsZero() {
		parts = append(parts, "received from "+exactTime(c.Since))
	}
	if !c.Until.IsZero() {
		parts = append(parts, "received before "+exactTime(c.Until))
	}
	if len(c.Sources) > 0 {
		parts = append(parts, fmt.Sprintf("of the sources %q", c.Sources))
	}
	if len(c.Events) > 0 {
		parts = append(parts, fmt.Sprintf("with the names %q", c.Events))
	}
	return "events " + strings.Join(parts, ", ")
}
