package cli

import (
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"hotpath/internal/app"
	"hotpath/internal/serve/upgrade"
)

func serveCommand(g *globals) *cobra.Command {
	return &cobra.Command{
		Use:   "serve",
		Short: "Run the server",
		Long: "Run the configured parts, or ingest if there are none and no handlers are mounted, until SIGINT or SIGTERM.\n" +
			"SIGHUP reloads the settings. SIGUSR2 starts the binary anew and hands it the listeners.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			signal.Ignore(syscall.SIGPIPE) // Losing the reader of the logs must not end the server.
			reloads, upgrades := make(chan os.Signal, 1), make(chan os.Signal, 1)
			signal.Notify(reloads, syscall.SIGHUP)
			upgrade.Notify(upgrades)

			ctx := cmd.Context()
			running, err := g.start(cmd)
			if err != nil {
				if ctx.Err() != nil {
					return nil //nolint:nilerr // Being told to stop while starting is no failure.
				}
				return err
			}
			running.Describe(cmd.OutOrStdout())
			for {
				select {
				case <-reloads:
					_, _ = running.Reload(ctx) // It logs the result.
				case <-upgrades:
					if err := running.Upgrade(ctx); err == nil {
						return running.Stop()
					}
				case <-ctx.Done():
					return running.Stop()
				}
			}
		},
	}
}

func (g *globals) start(cmd *cobra.Command) (running *app.App, err error) {
	predecessor, err := upgrade.Inherit()
	if err != nil {
		return nil, err
	}
	c, err := g.load()
	if err == nil {
		running, err = app.Start(cmd.Context(), c, app.Options{Mounts: g.mounts, Logs: cmd.ErrOrStderr(), Version: version(), Predecessor: predecessor})
	}
	if err != nil {
		predecessor.Fail(err)
	}
	return running, err
}
