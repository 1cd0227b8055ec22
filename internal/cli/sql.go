package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"hotpath/internal/app"
	"hotpath/internal/events/deliver"
	"hotpath/internal/events/sink/archive/view"
	"hotpath/internal/platform/terminal"
)

var sqlEngines = []string{"duckdb", "clickhouse"}

func sqlCommand(g *globals) *cobra.Command {
	var sinkName, engine string
	var takeover bool
	cmd := &cobra.Command{
		Use:   "sql",
		Short: "Print the SQL that defines the view events over an archive",
		Long: "The view declares its columns, so that no answer depends on what an engine infers from a sample.\n" +
			"No server needs to run.",
		Example: `  duckdb -c "$(hotpath sql) SELECT event, count(*) FROM events GROUP BY event"`,
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if !slices.Contains(sqlEngines, engine) {
				return fmt.Errorf("--for %q must be one of %q", engine, sqlEngines)
			}
			c, err := g.load()
			if err != nil {
				return err
			}
			if takeover {
				return printTakeover(cmd, c, sinkName)
			}
			sink, err := chooseViewedSink(c, sinkName)
			if err != nil {
				return err
			}
			statement, err := viewStatement(cmd, sink, engine)
			if err != nil {
				return err
			}
			_, err = fmt.Fprint(cmd.OutOrStdout(), statement)
			return err
		},
	}
	cmd.Flags().StringVar(&sinkName, "sink", "", "the archive's `name` (default: the only archive)")
	cmd.Flags().StringVar(&engine, "for", "duckdb", "the `engine`: duckdb or clickhouse")
	cmd.Flags().BoolVar(&takeover, "takeover", false, "print instead the statements that give a Postgres sink the tables that Segment has loaded")
	cmd.MarkFlagsMutuallyExclusive("takeover", "for")
	completeFlags(cmd, map[string]cobra.CompletionFunc{
		"sink": g.fromIngest(viewableSinkNames),
		"for":  cobra.FixedCompletions(sqlEngines, cobra.ShellCompDirectiveNoFileComp),
	})
	return cmd
}

func viewStatement(cmd *cobra.Command, sink deliver.Config, engine string) (string, error) {
	archive, err := view.Locate(sink)
	if err != nil {
		return "", err
	}
	warnOfMissingFolder(cmd, archive)
	if engine == "clickhouse" {
		return view.ClickHouse(archive)
	}
	present, err := view.FormatsIn(cmd.Context(), sink)
	if err != nil {
		// A node may only be allowed to write. The view fails by itself if this guess leaves files out.
		present = append(present[:0], archive.Format)
		fmt.Fprintf(cmd.ErrOrStderr(), "warning: the view reads only %s files, since the archive cannot be listed: %s\n",
			archive.Format.Extension(), terminal.Text(err.Error()))
	}
	return view.DuckDB(archive, present), nil
}

// warnOfMissingFolder keeps a command that was run in the wrong place from passing for "no events".
func warnOfMissingFolder(cmd *cobra.Command, archive view.Archive) {
	if archive.Folder == "" {
		return
	}
	_, err := os.Stat(archive.Folder)
	if errors.Is(err, fs.ErrNotExist) {
		fmt.Fprintf(cmd.ErrOrStderr(), "warning: there is no folder %s, so the view has no rows; if events are stored elsewhere, pass the server's --config\n",
			terminal.Text(archive.Folder))
	}
}

func viewableSinkNames(c *app.Config) (names []string) {
	for _, sink := range c.Ingest.Sinks {
		if sink.BackEnd.Traits().Archive {
			names = append(names, sink.Name)
		}
	}
	return names
}

func chooseViewedSink(c *app.Config, name string) (deliver.Config, error) {
	if c.Ingest == nil {
		return deliver.Config{}, errors.New("the settings have no ingest, and so no archive")
	}
	names := viewableSinkNames(c)
	if name == "" {
		names = slices.DeleteFunc(names, func(name string) bool { return c.Ingest.Sinks[slices.Index(sinkNames(c), name)].Filter.Blocked })
	}
	switch {
	case len(names) == 0:
		return deliver.Config{}, errors.New("no sink is a folder or S3 archive; Postgres and ClickHouse sinks have tables, and need no view")
	case name == "" && len(names) > 1:
		return deliver.Config{}, fmt.Errorf("there are several archives; choose one of %q with --sink", names)
	case name == "":
		name = names[0]
	case !slices.Contains(names, name):
		return deliver.Config{}, fmt.Errorf("no archive is called %q; there is %q", name, names)
	}
	i := slices.IndexFunc(c.Ingest.Sinks, func(sink deliver.Config) bool { return sink.Name == name })
	return c.Ingest.Sinks[i], nil
}
