package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"hotpath/internal/events/deliver"
)

func drainCommand(g *globals) *cobra.Command {
	var timeout time.Duration
	cmd := &cobra.Command{
		Use:   "drain",
		Short: "Empty a retired node's spool into its sinks, without listening",
		Long:  "Deliver all that the spool holds, and exit. The status is non-zero while events remain.",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			c, err := g.load()
			if err != nil {
				return err
			}
			ctx, cancel := context.WithTimeout(cmd.Context(), timeout)
			defer cancel()
			sinks, err := c.Drain(ctx, c.Logger(cmd.ErrOrStderr()))
			if err != nil {
				return err
			}
			if slices.ContainsFunc(sinks, func(s deliver.Status) bool { return s.Events > 0 || s.Replay != nil }) {
				return errors.Join(printSinks(cmd.OutOrStdout(), sinks, nil), errors.New("events remain; keep the data folder, and run drain again"))
			}
			if slices.ContainsFunc(sinks, func(s deliver.Status) bool { return s.Lost > 0 || s.GivenUp.Events > 0 }) {
				return errors.Join(printSinks(cmd.OutOrStdout(), sinks, nil), errors.New("nothing remains to deliver, but not every sink has every event"))
			}
			fmt.Fprintln(cmd.OutOrStdout(), "every sink has every event")
			return nil
		},
	}
	cmd.Flags().DurationVar(&timeout, "timeout", 5*time.Minute, "how long to keep trying")
	return cmd
}
