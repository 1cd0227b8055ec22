package cli

import (
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"hotpath/internal/app"
	"hotpath/internal/events/backfill"
	"hotpath/internal/events/deliver"
	"hotpath/internal/events/erase/erased"
	"hotpath/internal/events/sink/archive"
	"hotpath/internal/events/sink/archive/rewrite"
	"hotpath/internal/platform/config"
	"hotpath/internal/platform/goruntime"
)

// rewriteMemory is what import and compact ask the runtime to stay under.
const rewriteMemory = 192 << 20

func importCommand(g *globals) *cobra.Command {
	var o backfill.ImportOptions
	var sinks []string
	var sinceText, untilText string
	cmd := &cobra.Command{
		Use:   "import --sink NAME PATH...",
		Short: "Write past events from files straight to sinks, under their own dates",
		Long: "Read Segment's S3 logs, Hotpath's archives, set-aside and mended rejected events, or any files of JSON events,\n" +
			"and write them to the named sinks with their own ids, sources and times. A PATH is a file, a folder, - or\n" +
			"s3://bucket/prefix. It needs no server, and can run beside one. Running it again adds nothing to an archive\n" +
			"or a warehouse. Bad records are listed by file and line and make the exit status 1; the rest are imported.\n\n" +
			"With --since or --until, files in a dt=YYYY-MM-DD/hour=HH/ folder outside the range are not opened. Before it\n" +
			"looks for duplicates in an archive, it has the running server publish its open file, and gives up after 25 s.",
		Example: "  hotpath import --sink lake --source web s3://old-logs/segment-logs/SOURCE-ID\n" +
			"  hotpath import --sink warehouse --since 2026-03-01 --until 2026-03-02 data/events",
		Args: needPaths,
		RunE: func(cmd *cobra.Command, args []string) error {
			since, until, err := parseRange(sinceText, untilText, time.Now())
			if err != nil {
				return err
			}
			c, err := g.load()
			if err != nil {
				return err
			}
			o.Sinks, err = chooseSinks(c, sinks)
			if err != nil {
				return err
			}
			o.Intake, o.Placeholders = c.Ingest.Chain, c.Ingest.Placeholders()
			o.Erased = func() (*erased.List, error) { return erased.Read(c.DataDir) }
			o.Flush = g.flushSink
			run, err := startFileRun(cmd, c, args, backfill.Range{Since: since, Until: until})
			if err != nil {
				return err
			}
			return runImport(run, o)
		},
	}
	cmd.Flags().StringSliceVar(&sinks, "sink", nil, "the `name` of a sink to write to; may be repeated")
	cmd.Flags().StringVar(&o.Source, "source", "", "the source `name` of events that have none (default: the settings' only source)")
	cmd.Flags().StringVar(&sinceText, "since", "", "leave out events received before "+timeUsage)
	cmd.Flags().StringVar(&untilText, "until", "", "leave out events received at or after "+timeUsage)
	cmd.Flags().BoolVar(&o.DryRun, "dry-run", false, "list the bad records and count the rest, but write nothing")
	cmd.Flags().DurationVar(&o.RetryFor, "retry-for", 2*time.Minute, "how long to retry one batch, at a sink that is not an archive")
	addWaitFlag(cmd, &o.Wait)
	cobra.CheckErr(cmd.MarkFlagRequired("sink"))
	cmd.ValidArgsFunction = completeFiles
	completeFlags(cmd, map[string]cobra.CompletionFunc{"sink": g.fromIngest(sinkNames), "source": g.fromIngest(sourceNames)})
	return cmd
}

func addWaitFlag(cmd *cobra.Command, wait *time.Duration) {
	cmd.Flags().DurationVar(wait, "wait", rewrite.DefaultWait, "how long to wait for another command that is changing the archive")
}

// chooseSinks returns the settings of the named sinks.
func chooseSinks(c *app.Config, names []string) (chosen []*deliver.Config, err error) {
	if c.Ingest == nil {
		return nil, errors.New("ingest is not configured in these settings, so there are no sinks")
	}
	all := sinkNames(c)
	if len(names) == 0 {
		names = []string{""}
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		i := slices.Index(all, name)
		if i < 0 {
			return nil, fmt.Errorf("--sink %q must be one of %q", name, all)
		}
		sink := &c.Ingest.Sinks[i]
		if err := checkOwnPlace(c, sink); err != nil {
			return nil, err
		}
		chosen = append(chosen, sink)
	}
	return chosen, nil
}

// checkOwnPlace refuses an archive that shares its place with another, since each one's events
// would count as repeats of the other's.
func checkOwnPlace(c *app.Config, sink *deliver.Config) error {
	if scheme := sink.URL.Scheme(); scheme != "file" && scheme != "s3" {
		return nil
	}
	place := strings.TrimRight(string(sink.URL), "/")
	for _, other := range c.Ingest.Sinks {
		sameURL := other.Name != sink.Name && strings.TrimRight(string(other.URL), "/") == place
		if sameURL && endpointOf(&other) == endpointOf(sink) {
			return fmt.Errorf("sinks %s and %s both write to %v; give each a folder of its own", sink.Name, other.Name, sink.URL)
		}
	}
	return nil
}

func endpointOf(sink *deliver.Config) config.URL {
	place, _ := archive.PlaceOf(sink.BackEnd, sink.URL)
	return place.AWS.Endpoint
}

func runImport(run *fileRun, o backfill.ImportOptions) error {
	sources := sourceNames(run.settings)
	if o.Source == "" && len(sources) == 1 {
		o.Source = sources[0]
	}
	if o.Source != "" && !slices.Contains(sources, o.Source) {
		run.warn("warning: --source %q is not one of the settings' sources, %q", o.Source, sources)
	}
	o.ReadOptions = run.readOptions()
	o.Log = slog.New(slog.NewTextHandler(run.cmd.ErrOrStderr(), &slog.HandlerOptions{Level: slog.LevelWarn}))
	o.Retrying = func(cause error) { run.warn("retrying for up to %v: %v", o.RetryFor, cause) }
	o.Waiting = func(sink string, holder rewrite.Holder) { run.warn("sink %s: waiting for %v", sink, holder) }
	o.Writing = writingBar(run)
	goruntime.LimitMemory(rewriteMemory)

	summary, err := backfill.Import(run.cmd.Context(), run.inputs, o)
	printImport(run, summary, o.DryRun)
	if err != nil {
		return fmt.Errorf("%w\nthe import is not complete; run it again, which adds nothing twice to an archive or a warehouse", err)
	}
	if summary.Bad > 0 {
		return errors.New("the bad records above were not imported")
	}
	return nil
}

// writingBar starts a bar for each archive that is written.
func writingBar(run *fileRun) func(sink string, events, total int) {
	current, shown := "", 0
	return func(sink string, events, total int) {
		if sink != current {
			run.newBar("writing "+sink, int64(total))
			current, shown = sink, 0
		}
		run.advance(events - shown)
		shown = events
	}
}

func printImport(run *fileRun, summary backfill.ImportSummary, dryRun bool) {
	line := fmt.Sprintf("read %s from %s; %s", english.Plural(summary.Read, "event", ""), english.Plural(run.inputs.Files, "file", ""),
		english.Plural(summary.Bad, "bad record", ""))
	if summary.OutOfRange+run.inputs.OutOfRange > 0 {
		line += fmt.Sprintf("; outside the range: %s and %s", english.Plural(summary.OutOfRange, "more event", ""),
			english.Plural(run.inputs.OutOfRange, "unopened file", ""))
	}
	if summary.Erased > 0 {
		line += "; left out as erased: " + english.Plural(summary.Erased, "more event", "")
	}
	if summary.Discarded > 0 {
		line += "; discarded by steps: " + english.Plural(summary.Discarded, "more event", "")
	}
	run.say("%s", line)

	for _, sink := range summary.Sinks {
		events := english.Plural(sink.Written, "event", "")
		line := "delivered " + events
		switch {
		case dryRun && sink.IsArchive:
			line = "would write " + events
		case dryRun:
			line = "would write " + events + ", counting any duplicates"
		case sink.IsArchive:
			line = "wrote " + events + " in " + english.Plural(sink.Files, "file", "")
		}
		if sink.IsArchive || sink.Duplicates > 0 {
			line += "; " + english.Plural(sink.Duplicates, "duplicate", "") + " left out"
		}
		if sink.Filtered > 0 {
			line += fmt.Sprintf("; %d did not pass its filter or steps", sink.Filtered)
		}
		run.say("sink %s: %s", sink.Name, line)
	}
}
