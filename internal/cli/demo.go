package cli

import (
	"errors"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"hotpath/internal/tools/demo"
)

func demoCommand(g *globals) *cobra.Command {
	return &cobra.Command{
		Use:   "demo",
		Short: "See all four parts at work on made-up traffic",
		Long: "Run ingest, fetch, live and carve on loopback, with a stand-in monolith and made-up traffic, in a\n" +
			"temporary folder that Ctrl-C removes. Your own settings, .env and HOTPATH_* variables are not read.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if g.configFile != "" {
				return errors.New("the demo has its own settings, so that made-up events stay out of your sinks; remove --config")
			}
			// Closing the terminal must clean up too.
			ctx, stop := signal.NotifyContext(cmd.Context(), syscall.SIGHUP)
			defer stop()
			return demo.Run(ctx, cmd.OutOrStdout())
		},
	}
}
