package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"net/http"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"hotpath/internal/app"
	"hotpath/internal/events/watch/catalog"
	"hotpath/internal/platform/disk"
	"hotpath/internal/platform/route"
	"hotpath/internal/platform/terminal"
	"hotpath/internal/serve/fleet"
)

func catalogCommand(g *globals) *cobra.Command {
	var (
		query           catalog.Query
		sinceText       string
		changes, asJSON bool
	)
	cmd := &cobra.Command{
		Use:   "catalog [NAME]",
		Short: "List the events that have arrived, or one event's properties",
		Long: "List each source's events with their counts, or the properties and types of the event NAME, which\n" +
			"for events without a name is their type. Counts go by whole days of UTC, of which 90 are kept. With\n" +
			"peers, they are those of all nodes. If no server runs, it reads data_dir.\n\n" +
			"--changes compares the time since --since with the time before. What was last seen in the week before has\n" +
			"stopped. So has a frequent event that has been silent for an hour, and for 100 times its usual gap.",
		Example: "  hotpath catalog --since 7d\n  hotpath catalog 'Order Completed'\n  hotpath catalog --changes --since 2h",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			now := time.Now()
			since, _, err := parseRange(sinceText, "", now)
			if err != nil {
				return err
			}
			query.Name = strings.Join(args, "")
			if !changes {
				query.Since = since
			}
			answers, err := g.askCatalogs(cmd, query)
			if err != nil {
				return err
			}
			unanswered := fleet.Errors(answers)
			if !slices.ContainsFunc(answers, func(a fleet.Answer[*catalog.Report]) bool { return a.Error == nil }) {
				return unanswered
			}
			report := app.MergeCatalogs(answers)
			out := cmd.OutOrStdout()
			switch {
			case query.Name != "" && len(report.Events) == 0:
				err = fmt.Errorf("the catalog has no event called %q in that time; `hotpath catalog` lists the names", query.Name)
			case changes:
				since = cmp.Or(since, now.Add(-24*time.Hour))
				err = printChanges(out, report.Changes(since), since, asJSON)
			case asJSON && answers[0].Name == "":
				err = printJSONLine(out, answers[0].Reply)
			case asJSON:
				err = printJSONLine(out, report)
			case query.Name != "":
				err = printProperties(out, report.Events)
			default:
				err = printCatalog(out, report.Events)
			}
			if unanswered != nil {
				return errors.Join(err, unanswered, errors.New("the catalog is incomplete, since it has only the other nodes' events"))
			}
			return err
		},
	}
	g.addLocalFlag(cmd)
	cmd.Flags().StringVar(&query.Source, "source", "", "only the source with this `name`")
	cmd.Flags().StringVar(&sinceText, "since", "", "only what was seen since "+timeUsage)
	cmd.Flags().BoolVar(&changes, "changes", false, "show what is new, has stopped, changed type or is spelled two ways (default: since 24h)")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	completeFlags(cmd, map[string]cobra.CompletionFunc{"source": g.fromIngest(sourceNames)})
	return cmd
}

// askCatalogs asks each node. If this one is not running, it reads its data folder.
func (g *globals) askCatalogs(cmd *cobra.Command, query catalog.Query) ([]fleet.Answer[*catalog.Report], error) {
	roster, unanswered := g.findIngestNodes()
	if unanswered != nil {
		report, err := g.readCatalog(cmd, query)
		if report == nil {
			return nil, cmp.Or(err, unanswered)
		}
		return []fleet.Answer[*catalog.Report]{{Reply: report}}, err
	}
	answers := fleet.Each(roster, func(node *fleet.Answer[fleet.Info]) (report *catalog.Report, err error) {
		err = node.Client.Call(cmd.Context(), http.MethodGet, query.Path(), nil, &report)
		return report, err
	})
	for i := range answers {
		if own := &answers[i]; own.Self && own.IsSilent() {
			report, err := g.readCatalog(cmd, query)
			if err != nil {
				return nil, err
			}
			if report != nil {
				own.Reply, own.Error = report, nil
			}
		}
	}
	return answers, nil
}

// readCatalog returns nil if no node has used the data folder, or one has it now.
func (g *globals) readCatalog(cmd *cobra.Command, query catalog.Query) (*catalog.Report, error) {
	c, err := g.load()
	if err != nil || c.Folder().CheckUsed() != nil {
		return nil, nil //nolint:nilerr // Why no server answered says more.
	}
	report, err := c.ReadCatalog(cmd.Context(), query, slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), &slog.HandlerOptions{Level: slog.LevelWarn})))
	if errors.Is(err, disk.ErrLocked) {
		return nil, nil
	}
	return report, err
}

func printJSONLine(out io.Writer, value any) error {
	_, err := fmt.Fprintln(out, terminal.Text(string(route.Marshal(value))))
	return err
}

// printTable escapes each cell, since senders choose what is in them.
func printTable(out io.Writer, header string, rows [][]any) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, header)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			if at, isTime := cell.(time.Time); isTime {
				cell = at.UTC().Format(time.RFC3339)
			}
			cells[i] = cmp.Or(terminal.Text(fmt.Sprint(cell)), "-")
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	return table.Flush()
}

func printCatalog(out io.Writer, events []catalog.Event) error {
	if len(events) == 0 {
		fmt.Fprintln(out, "no events have arrived in that time")
		return nil
	}
	var rows [][]any
	for _, e := range events {
		if e.IsOther {
			e.Name = e.Title()
		}
		rows = append(rows, []any{e.Source, e.Type, e.Name, e.Count, e.First, e.Last})
	}
	return printTable(out, "SOURCE\tTYPE\tNAME\tCOUNT\tFIRST SEEN\tLAST SEEN", rows)
}

func printProperties(out io.Writer, events []catalog.Event) error {
	for i, e := range events {
		if i > 0 {
			fmt.Fprintln(out)
		}
		fmt.Fprintf(out, "%s (%s from %s): %d in all", terminal.Text(e.Title()), e.Type, e.Source, e.Count)
		if e.IsSampled {
			fmt.Fprintf(out, "; the properties are sampled from %d", e.Read)
		}
		fmt.Fprintln(out)
		var rows [][]any
		for _, p := range e.Properties {
			rows = append(rows, []any{p.Path, describeTypes(p.Types), p.First, p.Last})
		}
		if err := printTable(out, "PROPERTY\tTYPES\tFIRST SEEN\tLAST SEEN", rows); err != nil {
			return err
		}
	}
	return nil
}

// describeTypes has the most frequent first.
func describeTypes(counts map[string]int64) string {
	types := slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(cmp.Compare(counts[b], counts[a]), cmp.Compare(a, b)) })
	for i, name := range types {
		types[i] = fmt.Sprint(name, " ", counts[name])
	}
	return strings.Join(types, ", ")
}

func printChanges(out io.Writer, changes []catalog.Change, since time.Time, asJSON bool) error {
	if asJSON {
		return printJSONLine(out, map[string]any{"since": since.UTC(), "changes": changes})
	}
	if len(changes) == 0 {
		fmt.Fprintln(out, "nothing has changed since", since.UTC().Format(time.RFC3339))
		return nil
	}
	var rows [][]any
	for _, c := range changes {
		what := c.Kind
		switch c.Kind {
		case catalog.TypeChanged:
			what = fmt.Sprintf("changed type from %s to %s", c.From, c.To)
		case catalog.Similar:
			what = fmt.Sprintf("similar to %q", c.Like)
		}
		rows = append(rows, []any{c.Source, cmp.Or(c.Name, c.Type), c.Path, what, c.At})
	}
	return printTable(out, "SOURCE\tEVENT\tPROPERTY\tCHANGE\tAT", rows)
}
