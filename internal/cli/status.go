package cli

import (
	"fmt"
	"io"
	"net/http"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"hotpath/internal/events/deliver"
	"hotpath/internal/events/ingest"
	"hotpath/internal/platform/config"
	"hotpath/internal/platform/route"
	"hotpath/internal/platform/terminal"
)

func statusCommand(g *globals) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show each sink's backlog, oldest waiting event and last error",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			client, err := g.dial()
			if err != nil {
				return err
			}
			var status struct {
				ingest.Status `json:",inline"`
				Sinks         []deliver.Status `json:"sinks"`
			}
			if err := client.Call(cmd.Context(), http.MethodGet, "/api/ingest", nil, &status.Status); err != nil {
				return err
			}
			if err := client.Call(cmd.Context(), http.MethodGet, "/api/sinks", nil, &status.Sinks); err != nil {
				return err
			}
			out := cmd.OutOrStdout()
			if asJSON {
				fmt.Fprintln(out, terminal.Text(string(route.Marshal(status))))
				return nil
			}
			spool := status.Spool
			fmt.Fprintf(out, "spool: %v kept; %v undelivered, of at most %v\n", config.Size(spool.Bytes), config.Size(spool.UndeliveredBytes), config.Size(spool.MaxBytes))
			if spool.Damaged > 0 {
				fmt.Fprintf(out, "spool: %d damaged stretches were set aside in spool/damaged\n", spool.Damaged)
			}
			if status.Problem != "" {
				fmt.Fprintln(out, "events are being refused:", terminal.Text(status.Problem))
			}
			return printSinks(out, status.Sinks)
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func printSinks(out io.Writer, sinks []deliver.Status) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "SINK\tSTATE\tBACKLOG\tOLDEST\tLAST ERROR")
	var losses []string
	row := func(name string, b deliver.Backlog, remark string) {
		state, oldest, lastError := "ok", "-", "-"
		if b.Failing {
			state = "failing"
		} else if b.Lost > 0 {
			state = "incomplete"
		}
		state += remark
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
		switch {
		case s.Removed:
			row(s.Name, s.Backlog, ", removed")
		case s.Changing:
			row(s.Name, s.Backlog, ", changing")
		default:
			row(s.Name, s.Backlog, "")
		}
		if s.Replay != nil {
			row(s.Name+" (replay)", *s.Replay, "")
		}
	}
	err := table.Flush()
	for _, loss := range losses {
		fmt.Fprintln(out, loss)
	}
	return err
}
