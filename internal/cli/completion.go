package cli

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"hotpath/internal/app"
	"hotpath/internal/events/event"
)

var (
	completeEventTypes = cobra.FixedCompletions(event.Types, cobra.ShellCompDirectiveNoFileComp)
	// completeFiles is for the few flags and arguments that take them. Others get no file names.
	completeFiles = cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault)
)

// completeFlags tells the shell what each flag takes.
func completeFlags(cmd *cobra.Command, byFlag map[string]cobra.CompletionFunc) {
	for flag, complete := range byFlag {
		cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag, complete))
	}
}

// fromSettings completes with names that the settings lead to, so no server needs to run. Settings
// that do not load give none: the command itself will say why.
func (g *globals) fromSettings(names func(*app.Config) []string) cobra.CompletionFunc {
	return func(*cobra.Command, []string, string) ([]cobra.Completion, cobra.ShellCompDirective) {
		c, err := g.load()
		if err != nil {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return names(c), cobra.ShellCompDirectiveNoFileComp
	}
}

// fromIngest is fromSettings for names that exist only if ingest is on.
func (g *globals) fromIngest(names func(*app.Config) []string) cobra.CompletionFunc {
	return g.fromSettings(func(c *app.Config) []string {
		if c.Ingest == nil {
			return nil
		}
		return names(c)
	})
}

// firstArgument completes that one alone.
func firstArgument(complete cobra.CompletionFunc) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return complete(cmd, args, typed)
	}
}

func storeNames(c *app.Config) (names []string) {
	if c.Fetch != nil {
		for _, store := range c.Fetch.Stores {
			names = append(names, store.Name)
		}
	}
	return names
}

func routeNames(c *app.Config) (names []string) {
	if c.Carve != nil {
		for _, route := range c.Carve.Routes {
			names = append(names, route.Name)
		}
	}
	return names
}

func sourceNames(c *app.Config) []string { return c.Ingest.SourceNames() }

func sinkNames(c *app.Config) (names []string) {
	for _, sink := range c.Ingest.Sinks {
		names = append(names, sink.Name)
	}
	return names
}

// removedSinkNames lists the sinks that have a cursor but no settings. It goes by the files' names,
// since opening the spool would lock it and repair it.
func removedSinkNames(c *app.Config) (names []string) {
	files, _ := os.ReadDir(filepath.Join(c.DataDir, "spool", "cursors")) // No spool, no names.
	for _, file := range files {
		name, isCursor := strings.CutSuffix(file.Name(), ".cursor")
		configured := slices.ContainsFunc(sinkNames(c), func(sink string) bool { return strings.EqualFold(sink, name) })
		if isCursor && !configured && !strings.HasSuffix(name, "+replay") {
			names = append(names, name)
		}
	}
	return names
}
