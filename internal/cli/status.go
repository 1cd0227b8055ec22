package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"hotpath/internal/events/deliver"
	"hotpath/internal/events/ingest"
	"hotpath/internal/events/input"
	"hotpath/internal/platform/config"
	"hotpath/internal/platform/health"
	"hotpath/internal/platform/terminal"
	"hotpath/internal/serve/admin"
	"hotpath/internal/serve/fleet"
)

// A serverStatus is what `status --json` prints. Only a server with ingest has the first three.
type serverStatus struct {
	*ingest.Status
	Inputs []input.Status   `json:"inputs,omitempty"`
	Sinks  []deliver.Status `json:"sinks,omitzero"`
	Parts  []string         `json:"parts"`
	Health *health.Report   `json:"health"`
}

func statusCommand(g *globals) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show the server's health, and each sink's backlog and last error",
		Long: "Show the server's health, and each sink's backlog and last error. With peers, show a row for each node\n" +
			"and the sums of all. The status is non-zero if a node does not answer.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			roster, err := g.findNodes()
			if err != nil {
				return err
			}
			answers := fleet.Each(roster, func(node *fleet.Answer[fleet.Info]) (*serverStatus, error) {
				return askStatus(cmd.Context(), node.Client)
			})
			out, unanswered := cmd.OutOrStdout(), fleet.Errors(answers)
			switch {
			case roster.IsFleet && asJSON:
				err = printJSONLine(out, newFleetStatus(roster, answers))
			case roster.IsFleet:
				err = printFleet(out, newFleetStatus(roster, answers))
			case unanswered != nil:
			case asJSON:
				err = printJSONLine(out, answers[0].Reply)
			default:
				err = printNode(out, answers[0].Reply)
			}
			return cmp.Or(unanswered, err)
		},
	}
	g.addLocalFlag(cmd)
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func askStatus(ctx context.Context, client *admin.Client) (*serverStatus, error) {
	get := func(path string, reply any) error { return client.Call(ctx, http.MethodGet, path, nil, reply) }
	var running struct {
		Parts []string `json:"parts"`
	}
	if err := get("/api/console", &running); err != nil {
		return nil, err
	}
	status := &serverStatus{Parts: running.Parts}
	if slices.Contains(status.Parts, "ingest") {
		if err := get("/api/ingest", &status.Status); err != nil {
			return nil, err
		}
		// The last release has no such route.
		if err := get("/api/inputs", &status.Inputs); err != nil && !hasCode(err, "not_found") {
			return nil, err
		}
		if err := get("/api/sinks", &status.Sinks); err != nil {
			return nil, err
		}
	}
	if err := get("/api/health", &status.Health); err != nil {
		return nil, err
	}
	return status, nil
}

// printNode also prints the sum of several.
func printNode(out io.Writer, status *serverStatus) error {
	if status.Status != nil {
		printSpool(out, status.Status)
		if err := printInputs(out, status.Inputs); err != nil {
			return err
		}
		if err := printSinks(out, status.Sinks, status.Health); err != nil {
			return err
		}
		fmt.Fprintln(out)
	}
	fmt.Fprintln(out, "parts:", terminal.Text(strings.Join(status.Parts, ", ")))
	printHealth(out, status.Health)
	return nil
}

func printHealth(out io.Writer, report *health.Report) {
	fmt.Fprintln(out, "health:", report.Level)
	for _, f := range report.Findings {
		fmt.Fprintf(out, "  %s: %s\n", f.Level, terminal.Text(f.Message))
	}
}

func printSpool(out io.Writer, status *ingest.Status) {
	spool := status.Spool
	fmt.Fprintf(out, "spool: %v kept; %v undelivered, of at most %v\n", config.Size(spool.Bytes), config.Size(spool.UndeliveredBytes), config.Size(spool.MaxBytes))
	if spool.Damaged > 0 {
		fmt.Fprintf(out, "spool: found damaged or deleted in %s; the log has the cause\n", health.Count(spool.Damaged, "place"))
	}
	if status.Problem != "" {
		fmt.Fprintln(out, "events are being refused:", terminal.Text(status.Problem))
	}
}

// sinkState goes by the server's findings, as the console does. report is nil after a drain.
func sinkState(sink *deliver.Status, report *health.Report) string {
	state := "ok"
	switch {
	case sink.Failing:
		state = "failing"
	case sink.Lost > 0:
		state = "incomplete"
	case sink.GivenUp.Events > 0:
		state = "gave up"
	case sink.Untried:
		state = "untried"
	}
	if report != nil {
		state = cmp.Or(report.StateOf(sink.Name), state)
	}
	switch {
	case sink.Removed:
		return state + ", removed"
	case sink.Changing:
		return state + ", changing"
	}
	return state
}

func printSinks(out io.Writer, sinks []deliver.Status, report *health.Report) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "SINK\tSTATE\tBACKLOG\tOLDEST\tLAST ERROR")
	var losses []string
	row := func(name, state string, b deliver.Backlog) {
		oldest, lastError := "-", "-"
		if b.Lost > 0 {
			losses = append(losses, fmt.Sprintf("%s: did not get %d events that were missing from the spool", name, b.Lost))
		}
		if given := b.GivenUp; given.Events > 0 {
			losses = append(losses, fmt.Sprintf("%s: gave up %d events for max_backlog, received from %s to %s", name, given.Events, exactTime(given.From), exactTime(given.To)))
		}
		if !b.OldestWaiting.IsZero() {
			oldest = time.Since(b.OldestWaiting).Round(time.Second).String()
		}
		if b.LastError != "" {
			lastError = fmt.Sprintf("%v ago: %s", time.Since(b.LastErrorTime).Round(time.Second), terminal.Text(b.LastError))
		}
		fmt.Fprintf(table, "%s\t%s\t%d (%v)\t%s\t%s\n", name, state, b.Events, config.Size(b.Bytes), oldest, lastError)
	}
	for _, s := range sinks {
		row(s.Name, sinkState(&s, report), s.Backlog)
		switch {
		case s.Replay == nil:
		case s.Replay.Failing:
			row(s.Name+" (replay)", "failing", *s.Replay)
		default:
			row(s.Name+" (replay)", "running", *s.Replay)
		}
	}
	err := table.Flush()
	for _, loss := range losses {
		fmt.Fprintln(out, loss)
	}
	return err
}
