package cli

import (
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/spf13/cobra"

	"hotpath/internal/events/deliver"
)

func replayCommand(g *globals) *cobra.Command {
	var sink, since string
	var cancel bool
	cmd := &cobra.Command{
		Use:   "replay --sink NAME --since TIME",
		Short: "Deliver kept events to a sink again",
		Long: "Have the running server send a sink the events that it received from TIME on, as far as the spool\n" +
			"still has them. The replay runs beside normal delivery and goes on after a restart.",
		Example: "  hotpath replay --sink lake --since 2h\n  hotpath replay --sink lake --since 2026-03-01T09:00:00Z",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			client, err := g.dial()
			if err != nil {
				return err
			}
			out, path := cmd.OutOrStdout(), "/api/sinks/"+url.PathEscape(sink)+"/replay"
			if cancel {
				if err := client.Call(cmd.Context(), http.MethodDelete, path, nil, &struct{}{}); err != nil {
					return err
				}
				fmt.Fprintf(out, "cancelled the replay to %s\n", sink)
				return nil
			}
			from, _, err := parseRange(since, "", time.Now())
			if err != nil {
				return err
			}
			var reply deliver.ReplayReply
			if err := client.Call(cmd.Context(), http.MethodPost, path, deliver.ReplayRequest{Since: from}, &reply); err != nil {
				return err
			}
			fmt.Fprintf(out, "replaying to %s from %s; `hotpath status` shows how far it is\n", sink, from.UTC().Format(time.RFC3339))
			if reply.OldestKept.IsZero() {
				fmt.Fprintln(out, "the spool holds no events")
			} else if reply.OldestKept.After(from) {
				fmt.Fprintf(out, "the spool's oldest event is from %s; for earlier ones, `hotpath send` reads an archive\n", reply.OldestKept.Format(time.RFC3339))
			}
			return nil
		},
	}
	cmd.Flags().StringVar(&sink, "sink", "", "the sink's `name`")
	cmd.Flags().StringVar(&since, "since", "", timeUsage)
	cmd.Flags().BoolVar(&cancel, "cancel", false, "end the sink's running replay")
	cobra.CheckErr(cmd.MarkFlagRequired("sink"))
	cmd.MarkFlagsOneRequired("since", "cancel")
	cmd.MarkFlagsMutuallyExclusive("since", "cancel")
	completeFlags(cmd, map[string]cobra.CompletionFunc{"sink": g.fromIngest(sinkNames)})
	return cmd
}
