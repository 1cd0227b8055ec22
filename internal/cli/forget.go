package cli

import (
	"errors"
	"fmt"
	"net/http"

	"hotpath/internal/events/deliver"
	"hotpath/internal/platform/disk"

	"github.com/spf13/cobra"
)

func forgetCommand(g *globals) *cobra.Command {
	var sink string
	cmd := &cobra.Command{
		Use:   "forget --sink NAME",
		Short: "Give up the backlog of a sink that was removed from the settings",
		Long: "Give up the events that wait for a sink that is no longer configured, and say how many they are.\n" +
			"It works on a running server, for a sink that a reload removed, and on a stopped one, which will\n" +
			"not start while events wait for a sink that was removed meanwhile. There, sinks that are new in the\n" +
			"settings start at that backlog.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			abandoned, err := forget(cmd, g, sink)
			if err != nil {
				return err
			}
			fmt.Fprintf(cmd.OutOrStdout(), "forgot the sink %s, which had not got %d events; they are given up for it\n", sink, abandoned)
			return nil
		},
	}
	cmd.Flags().StringVar(&sink, "sink", "", "the removed sink's `name`")
	cobra.CheckErr(cmd.MarkFlagRequired("sink"))
	completeFlags(cmd, map[string]cobra.CompletionFunc{"sink": g.fromIngest(removedSinkNames)})
	return cmd
}

// forget works on the data folder itself, or else asks the server that has it.
func forget(cmd *cobra.Command, g *globals, sink string) (abandoned uint64, err error) {
	c, err := g.load()
	if err != nil {
		return 0, err
	}
	abandoned, err = c.Forget(cmd.Context(), sink, c.Logger(cmd.ErrOrStderr()))
	if !errors.Is(err, disk.ErrLocked) {
		return abandoned, err
	}
	client, dialErr := g.dial()
	if dialErr != nil {
		return 0, err // It is another command that has the folder.
	}
	var reply deliver.ForgetReply
	err = client.Call(cmd.Context(), http.MethodPost, sinkPath(sink, "forget"), nil, &reply)
	return reply.Events, err
}
