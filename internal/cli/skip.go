package cli

import (
	"fmt"
	"net/http"
	"net/url"

	"github.com/spf13/cobra"

	"hotpath/internal/events/deliver"
	"hotpath/internal/platform/terminal"
)

func skipCommand(g *globals) *cobra.Command {
	var sink string
	var request deliver.SkipRequest
	cmd := &cobra.Command{
		Use:   "skip --sink NAME",
		Short: "Set aside the one event that blocks a sink",
		Long: "Have the running server move the event that `hotpath status` names to data_dir/set-aside, so that the\n" +
			"sink goes on with the next. Other sinks still get it.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			client, err := g.dial()
			if err != nil {
				return err
			}
			var reply deliver.SkipReply
			if err := client.Call(cmd.Context(), http.MethodPost, sinkPath(sink, "skip"), request, &reply); err != nil {
				return err
			}
			fmt.Fprintf(cmd.OutOrStdout(), "set aside the event %s, in %s\n", terminal.Text(reply.MessageID), terminal.Text(reply.File))
			return nil
		},
	}
	cmd.Flags().StringVar(&sink, "sink", "", "the sink's `name`")
	cmd.Flags().StringVar(&request.MessageID, "message-id", "", "skip only if the blocking event has this `id`")
	cobra.CheckErr(cmd.MarkFlagRequired("sink"))
	completeFlags(cmd, map[string]cobra.CompletionFunc{"sink": g.fromIngest(sinkNames)})
	return cmd
}

// sinkPath is where the admin API does something to a sink.
func sinkPath(sink, action string) string { return "/api/sinks/" + url.PathEscape(sink) + "/" + action }
