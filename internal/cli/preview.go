package cli

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"hotpath/internal/app"
	"hotpath/internal/events/backfill"
	"hotpath/internal/events/erase/erased"
	"hotpath/internal/platform/terminal"
)

func previewCommand(g *globals) *cobra.Command {
	var source, sink string
	cmd := &cobra.Command{
		Use:   "preview [--source NAME] [--sink NAME] FILE...",
		Short: "Show what a file of events would become, and which step did it",
		Long: "Pass events through the steps and the privacy rules, and print as JSON Lines what would be stored or, with --sink,\n" +
			"what that sink would be sent. What each step did goes to standard error. It reads what `hotpath import` does,\n" +
			"needs no server, and stores and sends nothing. The exit status is 1 if a record is bad.",
		Example: "  hotpath preview --source web events.jsonl\n" +
			`  echo '{"userId":"u1","event":"Checkout Begun"}' | hotpath preview --sink warehouse -`,
		Args: needPaths,
		RunE: func(cmd *cobra.Command, args []string) error {
			c, err := g.load()
			if err != nil {
				return err
			}
			o, err := previewOptions(c, source, sink)
			if err != nil {
				return err
			}
			run, err := startFileRun(cmd, c, args, backfill.Range{})
			if err != nil {
				return err
			}
			return runPreview(run, o)
		},
	}
	cmd.Flags().StringVar(&source, "source", "", "the `name` of the source that the events come from (default: their own, or the settings' only source)")
	cmd.Flags().StringVar(&sink, "sink", "", "the `name` of a sink whose filter, steps and rules the events pass too")
	cmd.ValidArgsFunction = completeFiles
	completeFlags(cmd, map[string]cobra.CompletionFunc{"sink": g.fromIngest(sinkNames), "source": g.fromIngest(sourceNames)})
	return cmd
}

func previewOptions(c *app.Config, source, sink string) (o backfill.PreviewOptions, err error) {
	if c.Ingest == nil {
		return o, errors.New("ingest is not configured in these settings, so there are no steps")
	}
	o.Source, o.Intake = source, c.Ingest.Chain
	sources := sourceNames(c)
	if source != "" && !slices.Contains(sources, source) {
		return o, fmt.Errorf("--source %q must be one of %q", source, sources)
	}
	if len(sources) == 1 {
		o.DefaultSource = sources[0]
	}
	if i := slices.Index(sinkNames(c), sink); i >= 0 {
		o.Sink = &c.Ingest.Sinks[i]
	} else if sink != "" {
		return o, fmt.Errorf("--sink %q must be one of %q", sink, sinkNames(c))
	}
	list, err := erased.Read(c.DataDir)
	if err != nil {
		return o, err
	}
	o.Erased = list.Ignoring(c.Ingest.Placeholders())
	return o, nil
}

func runPreview(run *fileRun, o backfill.PreviewOptions) error {
	o.ReadOptions = run.readOptions()
	o.Progress = func(int) {} // A bar would be drawn among the events.
	o.Tell = func(at backfill.Place, what string) { run.warn("%v: %s", at, what) }
	o.Bad = o.Tell
	o.Log = slog.New(slog.NewTextHandler(run.cmd.ErrOrStderr(), &slog.HandlerOptions{Level: slog.LevelWarn}))
	isForEyes := isTerminal(os.Stdout)
	o.Show = func(json []byte) error {
		text := string(json)
		if isForEyes {
			text = terminal.Text(text)
		}
		_, err := fmt.Fprintln(run.cmd.OutOrStdout(), text)
		return err
	}
	summary, err := backfill.Preview(run.cmd.Context(), run.inputs, o)
	if err != nil {
		return err
	}
	verb := "stored"
	if o.Sink != nil {
		verb = "sent to " + o.Sink.Name
	}
	run.warn("read %s; %d would be %s", english.Plural(summary.Read, "event", ""), summary.Shown, verb)
	if summary.Stored > 0 {
		run.warn("Hotpath has stored %d of them before, and `hotpath import` would not run ingest's steps on those again", summary.Stored)
	}
	if summary.Bad > 0 {
		return fmt.Errorf("%s could not be shown; see above", english.Plural(summary.Bad, "bad record", ""))
	}
	return nil
}
