package cli

import (
	"errors"
	"fmt"
	"log/slog"
	"slices"

	"github.com/spf13/cobra"

	"hotpath/internal/app"
	"hotpath/internal/events/deliver"
	"hotpath/internal/events/sink/postgres"
	"hotpath/internal/platform/terminal"
)

// printTakeover is `hotpath sql --takeover`.
func printTakeover(cmd *cobra.Command, c *app.Config, sinkName string) error {
	settings, err := choosePostgres(c, sinkName)
	if err != nil {
		return err
	}
	opened, err := settings.Open(cmd.Context(), "takeover", slog.New(slog.DiscardHandler))
	if err != nil {
		return err
	}
	defer opened.Close()
	takeover, err := opened.(*postgres.Sink).Takeover(cmd.Context())
	if err != nil {
		return fmt.Errorf("sink %s: %w", settings.Name, err)
	}
	for _, column := range takeover.Narrow {
		fmt.Fprintf(cmd.ErrOrStderr(), "warning: the statements do not widen %s; drop that first, or values that do not fit go in _extra\n", terminal.Text(column))
	}
	_, err = fmt.Fprint(cmd.OutOrStdout(), takeover.Script)
	return err
}

func choosePostgres(c *app.Config, name string) (*deliver.Config, error) {
	var names []string
	var sinks []*deliver.Config
	for i := range sinkNames(c) {
		sink := &c.Ingest.Sinks[i]
		if _, isPostgres := sink.BackEnd.(*postgres.Config); isPostgres {
			names, sinks = append(names, sink.Name), append(sinks, sink)
		}
	}
	switch {
	case len(names) == 0:
		return nil, errors.New("--takeover is for a Postgres sink, and the settings have none")
	case name == "" && len(names) == 1:
		return sinks[0], nil
	case !slices.Contains(names, name):
		return nil, fmt.Errorf("choose one of the Postgres sinks %q with --sink", names)
	}
	return sinks[slices.Index(names, name)], nil
}
