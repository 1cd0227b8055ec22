package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"hotpath/internal/app"
	"hotpath/internal/events/backfill"
	"hotpath/internal/events/node"
	"hotpath/internal/events/step"
	"hotpath/internal/events/step/plan"
	"hotpath/internal/events/watch/catalog"
	"hotpath/internal/serve/fleet"
)

func planCommand(g *globals) *cobra.Command {
	// With Args and RunE, a mistyped subcommand fails, which a CI job must not take for a pass.
	cmd := &cobra.Command{Use: "plan", Short: "Write a tracking plan, or test events against one", Args: cobra.NoArgs}
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
	cmd.AddCommand(planInitCommand(g), planCheckCommand(g))
	return cmd
}

func planInitCommand(g *globals) *cobra.Command {
	var query catalog.Query
	var sinceText string
	cmd := &cobra.Command{
		Use:   "init [FILE]",
		Short: "Write a tracking plan from the catalog",
		Long: "Write a plan that describes the events in the catalog, to a new FILE or to standard output. It allows every\n" +
			"type that was seen, and requires a track's property that at least 20 events had and none lacked.",
		Example: "  hotpath plan init --source web --since 7d plan.yaml",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			query.Since, _, err = parseRange(sinceText, "", time.Now())
			if err != nil {
				return err
			}
			answers, err := g.askCatalogs(cmd, query)
			if err := cmp.Or(err, fleet.Errors(answers)); err != nil {
				return err
			}
			report := app.MergeCatalogs(answers)
			if len(report.Events) == 0 {
				return errors.New("the catalog has no events of that source and time to write a plan from")
			}
			c, err := g.load()
			if err != nil { // They may name the very plan that is to be written.
				c = new(app.Config)
			}
			draft := report.Draft(cmp.Or(c.Ingest, new(node.Config)).HidesKey)
			if len(args) == 0 {
				_, err = fmt.Fprint(cmd.OutOrStdout(), draft)
				return err
			}
			return writeNewFile(args[0], draft)
		},
	}
	cmd.Flags().StringVar(&query.Source, "source", "", "only the events of the source with this `name`")
	cmd.Flags().StringVar(&sinceText, "since", "", "only what was seen since "+timeUsage)
	g.addLocalFlag(cmd)
	completeFlags(cmd, map[string]cobra.CompletionFunc{"source": g.fromIngest(sourceNames)})
	return cmd
}

func writeNewFile(name, text string) error {
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s exists already; move it away, or name another file", name)
	}
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	return errors.Join(err, file.Close())
}

func planCheckCommand(g *globals) *cobra.Command {
	var file, source string
	cmd := &cobra.Command{
		Use:   "check FILE...",
		Short: "Test events against a tracking plan",
		Long: "List each violation and unplanned event in files that `hotpath import` could read, and exit with 1 if there is any.\n" +
			"Unplanned properties are listed too, and count if the source omits them. With --plan it needs no settings.\n" +
			"Otherwise each event passes its source's steps first. An invalid record, or no event at all, fails too.",
		Example: "  hotpath plan check --plan plan.yaml test/events.jsonl\n  hotpath plan check --source web data/events",
		Args:    needPaths,
		RunE: func(cmd *cobra.Command, args []string) error {
			check, err := g.newPlanCheck(file, source)
			if err != nil {
				return err
			}
			check.run, err = startFileRun(cmd, check.settings, args, backfill.Range{})
			if err != nil {
				return err
			}
			return check.checkAll()
		},
	}
	cmd.Flags().StringVar(&file, "plan", "", "the plan's `file` (default: that of the source)")
	cmd.Flags().StringVar(&source, "source", "", "the `name` of the events' source (default: their own, or the only one with a plan)")
	cmd.MarkFlagsMutuallyExclusive("plan", "source")
	cmd.ValidArgsFunction = completeFiles
	completeFlags(cmd, map[string]cobra.CompletionFunc{"source": g.fromIngest(sourceNames), "plan": completeFiles})
	return cmd
}

// A planCheck is one run of `plan check`.
type planCheck struct {
	run      *fileRun
	settings *app.Config
	// given is the plan of --plan, or nil.
	given   *plan.Plan
	options backfill.EachOptions

	checked, failed, withoutPlan int
}

func (g *globals) newPlanCheck(file, source string) (c *planCheck, err error) {
	c = &planCheck{settings: new(app.Config)}
	if file != "" {
		c.options.DefaultSource = "plan"
		c.given, _, err = plan.Load(file)
		return c, err
	}
	c.settings, err = g.load()
	if err != nil {
		return nil, err
	}
	var planned []string
	if in := c.settings.Ingest; in != nil {
		planned = slices.DeleteFunc(in.SourceNames(), func(name string) bool { return in.PlanOf(name) == nil })
		c.options.Source, c.options.Steps = source, in.StepsBeforePlan
	}
	switch {
	case len(planned) == 0:
		return nil, errors.New("no source in the settings has a plan; name one with --plan")
	case source != "" && !slices.Contains(planned, source):
		return nil, fmt.Errorf("--source %q must be one that has a plan: %q", source, planned)
	case len(planned) == 1:
		c.options.DefaultSource = planned[0]
	}
	return c, nil
}

func (c *planCheck) checkAll() error {
	c.options.ReadOptions = c.run.readOptions()
	bad, err := backfill.Each(c.run.cmd.Context(), c.run.inputs, c.options, c.checkEvent)
	if c.withoutPlan > 0 {
		c.run.warn("passed over %s whose source has no plan", english.Plural(c.withoutPlan, "event", ""))
	}
	switch {
	case err != nil:
		return err
	case c.failed+bad > 0:
		return fmt.Errorf("%d of %s did not conform to the plan", c.failed+bad, english.Plural(c.checked+bad, "event", ""))
	case c.checked == 0:
		return errors.New("there was no event to check")
	}
	c.run.say("%s to the plan", english.Plural(c.checked, "event conforms", "events conform"))
	return nil
}

func (c *planCheck) checkEvent(at backfill.Place, e *step.Event) {
	p, omits := c.given, false
	if p == nil {
		settings := c.settings.Ingest.PlanOf(e.Line.Source())
		if settings == nil {
			c.withoutPlan++
			return
		}
		p, omits = settings.Plan(), settings.UnplannedProperties == plan.Omit
	}
	title, found := p.Check(e)
	hasFailed := false
	for _, violation := range found {
		if violation.Type == plan.UnplannedProperty && !omits {
			c.run.say("%v: %s: %s, which is allowed", at, title, violation.Description)
		} else {
			c.run.say("%v: %s: %s", at, title, violation.Description)
			hasFailed = true
		}
	}
	c.checked++
	if hasFailed {
		c.failed++
	}
}
