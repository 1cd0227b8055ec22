package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"hotpath/internal/events/deliver"
	"hotpath/internal/events/people"
	"hotpath/internal/events/sink/archive/view"
	"hotpath/internal/events/sink/clickhouse"
	"hotpath/internal/events/sink/iceberg"
	"hotpath/internal/platform/terminal"
)

var sqlEngines = []string{"duckdb", "clickhouse", "postgres", "bigquery"}

type sqlFlags struct {
	sink, engine     string
	people, takeover bool
}

func sqlCommand(g *globals) *cobra.Command {
	var f sqlFlags
	cmd := &cobra.Command{
		Use:   "sql",
		Short: "Print the SQL that defines views of the stored events",
		Long: "Print the SQL for the view events, over an archive or an Iceberg table. It declares its columns, so that no answer\n" +
			"depends on what an engine infers from a sample. With --people there are also identities, activity and sessions,\n" +
			"which know that a visitor and the user who then signs up are one person. No server needs to run.",
		Example: `  duckdb -c "$(hotpath sql) SELECT event, count(*) FROM events GROUP BY event"` + "\n" +
			`  duckdb -c "$(hotpath sql --people) SELECT count(DISTINCT personId) FROM activity"` + "\n" +
			`  hotpath sql --people --sink warehouse | psql "$DATABASE_URL"`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if f.engine != "" && !slices.Contains(sqlEngines, f.engine) {
				return fmt.Errorf("--for %q must be one of %q", f.engine, sqlEngines)
			}
			c, err := g.load()
			if err != nil {
				return err
			}
			if f.takeover {
				return printTakeover(cmd, c, f.sink)
			}
			sink, err := chooseStore(c, f.sink)
			if err != nil {
				return err
			}
			warnOfPeersFolders(cmd.ErrOrStderr(), c, sink)
			statementsFor := f.archiveStatements
			if _, isIceberg := sink.BackEnd.(*iceberg.Config); isIceberg {
				statementsFor = f.icebergStatements
			} else if !sink.BackEnd.Traits().Archive {
				statementsFor = f.databaseStatements
			}
			statements, err := statementsFor(cmd, sink, c.Ingest.Placeholders())
			if err != nil {
				return err
			}
			_, err = fmt.Fprint(cmd.OutOrStdout(), statements)
			return err
		},
	}
	cmd.Flags().StringVar(&f.sink, "sink", "", "the `name` of an archive or a database (default: the only archive)")
	cmd.Flags().StringVar(&f.engine, "for", "", "the `engine` that reads an archive or an Iceberg table: duckdb or clickhouse (default: duckdb, or a database's own)")
	cmd.Flags().BoolVar(&f.people, "people", false, "add the views identities, activity and sessions")
	cmd.Flags().BoolVar(&f.takeover, "takeover", false, "print instead the statements that give a Postgres sink the tables that Segment has loaded")
	cmd.MarkFlagsMutuallyExclusive("takeover", "for")
	cmd.MarkFlagsMutuallyExclusive("takeover", "people")
	completeFlags(cmd, map[string]cobra.CompletionFunc{
		"sink": g.fromIngest(storeSinkNames),
		"for":  cobra.FixedCompletions(sqlEngines, cobra.ShellCompDirectiveNoFileComp),
	})
	return cmd
}

func (f *sqlFlags) databaseStatements(cmd *cobra.Command, sink deliver.Config, placeholders people.Placeholders) (string, error) {
	if engine := sink.BackEnd.(people.Database).Engine(); f.engine != "" && f.engine != engine {
		return "", fmt.Errorf("only %s reads the sink %s; leave out --for", engine, sink.Name)
	}
	if !f.people {
		return "", fmt.Errorf("the sink %s has tables, and needs no view of its events; add --people for those of people", sink.Name)
	}
	opened, err := sink.Open(cmd.Context(), "sql", slog.New(slog.DiscardHandler))
	if err != nil {
		return "", err
	}
	defer opened.Close()
	return opened.(people.Viewer).Views(cmd.Context(), placeholders)
}

func (f *sqlFlags) archiveStatements(cmd *cobra.Command, sink deliver.Config, placeholders people.Placeholders) (statements string, err error) {
	archive, err := view.Locate(sink)
	if err != nil {
		return "", err
	}
	warnOfMissingFolder(cmd, archive)
	dialect := view.DuckDBDialect
	switch f.engine {
	case "", "duckdb":
		statements = duckDBView(cmd, sink, archive)
	case "clickhouse":
		dialect = clickhouse.Dialect
		statements, err = view.ClickHouse(archive)
	default:
		err = fmt.Errorf("%s cannot read the archive %s; name a sink of its own with --sink", f.engine, sink.Name)
	}
	if f.people {
		statements += "\n" + dialect.SQL(placeholders)
	}
	return statements, err
}

func duckDBView(cmd *cobra.Command, sink deliver.Config, archive view.Archive) string {
	present, err := view.FormatsIn(cmd.Context(), sink)
	if err != nil {
		// A node may only be allowed to write. The view fails by itself if this guess leaves files out.
		present = append(present[:0], archive.Format)
		fmt.Fprintf(cmd.ErrOrStderr(), "warning: the view reads only %s files, since the archive cannot be listed: %s\n",
			archive.Format.Extension(), terminal.Text(err.Error()))
	}
	return view.DuckDB(archive, present)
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
