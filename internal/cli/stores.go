package cli

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"hotpath/internal/app"
	"hotpath/internal/events/deliver"
	"hotpath/internal/events/people"
)

// storeSinkNames lists the sinks from which events can be read back: archives and databases.
func storeSinkNames(c *app.Config) []string {
	return namesOfSinks(c, func(sink deliver.Config) bool {
		_, isDatabase := sink.BackEnd.(people.Database)
		return isDatabase || sink.BackEnd.Traits().Archive
	})
}

func namesOfSinks(c *app.Config, wanted func(deliver.Config) bool) (names []string) {
	for _, sink := range c.Ingest.Sinks {
		if wanted(sink) {
			names = append(names, sink.Name)
		}
	}
	return names
}

// chooseStore returns the archive or database of that name. The default is the only archive, or with
// none the only database. A sink of blocked events is never the default.
func chooseStore(c *app.Config, name string) (deliver.Config, error) {
	if c.Ingest == nil {
		return deliver.Config{}, errors.New("the settings have no ingest, and so no archive")
	}
	stores := storeSinkNames(c)
	defaults := namesOfSinks(c, func(sink deliver.Config) bool { return sink.BackEnd.Traits().Archive && !sink.Filter.Blocked })
	if len(defaults) == 0 {
		defaults = namesOfSinks(c, func(sink deliver.Config) bool { return slices.Contains(stores, sink.Name) && !sink.Filter.Blocked })
	}
	switch {
	case name == "" && len(defaults) == 0:
		return deliver.Config{}, errors.New("no sink is an archive or a database, so none has events to read")
	case name == "" && len(defaults) > 1:
		return deliver.Config{}, fmt.Errorf("several sinks have the events; choose one of %q with --sink", defaults)
	case name == "":
		name = defaults[0]
	case !slices.Contains(stores, name):
		return deliver.Config{}, fmt.Errorf("no archive or database is called %q; there is %q", name, stores)
	}
	i := slices.IndexFunc(c.Ingest.Sinks, func(sink deliver.Config) bool { return sink.Name == name })
	return c.Ingest.Sinks[i], nil
}

// warnOfPeersFolders keeps one node's share of the events from passing for all of them.
func warnOfPeersFolders(w io.Writer, c *app.Config, sink deliver.Config) {
	if len(c.Peers) > 0 && sink.BackEnd.Traits().Local {
		fmt.Fprintf(w, "warning: the sink %s is a folder, so this leaves out the peers' events, unless all nodes share that folder\n", sink.Name)
	}
}
