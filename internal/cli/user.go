package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"os"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/dustin/go-humanize/english"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"hotpath/internal/events/deliver"
	"hotpath/internal/events/people"
	"hotpath/internal/events/people/record"
	"hotpath/internal/events/sink/archive/rewrite"
	"hotpath/internal/events/sink/archive/view"
	"hotpath/internal/platform/terminal"
)

type userFlags struct {
	sink                    string
	events, asJSON, aliases bool
}

func userCommand(g *globals) *cobra.Command {
	var f userFlags
	cmd := &cobra.Command{
		Use:   "user ID",
		Short: "Show a person's traits, devices and events",
		Long: "Show what one sink has of a person, with the anonymous events from their devices. ID is a userId, or the\n" +
			"anonymousId of a device that only they have used. It is found if privacy rules have hashed it. No server needs to run.\n" +
			"Events that have yet to reach the sink are not shown. From a warehouse, properties have their columns' names.\n" +
			"The exit status is 1 if no event has the id, or if a file cannot be read.",
		Example: "  hotpath user u123\n  hotpath user u123 --events > u123.jsonl",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			c, err := g.load()
			if err != nil {
				return err
			}
			sink, err := chooseStore(c, f.sink)
			if err != nil {
				return err
			}
			warnOfPeersFolders(cmd.ErrOrStderr(), c, sink)
			query := record.Query{Forms: c.Ingest.IDForms(args[0]), Placeholders: c.Ingest.Placeholders(), Aliases: f.aliases}
			r, err := readRecord(cmd.Context(), sink, query)
			if err != nil {
				return fmt.Errorf("cannot show %.100q from the sink %s: %w", args[0], sink.Name, err)
			}
			f.warn(cmd.ErrOrStderr(), r)
			return f.print(cmd.OutOrStdout(), r)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&f.sink, "sink", "", "the `name` of an archive or a database (default: the only archive)")
	flags.BoolVar(&f.events, "events", false, "print all their events as JSON Lines, each once and oldest first, up to 1 GiB (256 MiB from ClickHouse)")
	flags.BoolVar(&f.asJSON, "json", false, "print the summary as JSON")
	flags.BoolVar(&f.aliases, "aliases", false, "include their earlier userIds; anyone with a write key can send an alias, so check them first")
	completeFlags(cmd, map[string]cobra.CompletionFunc{"sink": g.fromIngest(storeSinkNames)})
	return cmd
}

func readRecord(ctx context.Context, sink deliver.Config, query record.Query) (*record.Record, error) {
	if !sink.BackEnd.Traits().Archive {
		opened, err := sink.Open(ctx, "user", slog.New(slog.DiscardHandler))
		if err != nil {
			return nil, err
		}
		defer opened.Close()
		return record.Read(ctx, opened.(people.Store), query)
	}
	if sink.BackEnd.Traits().Local { // A folder that is not there must not pass for one without the person.
		if _, err := os.Stat(sink.URL.FilePath()); errors.Is(err, os.ErrNotExist) {
			return nil, fmt.Errorf("there is no folder %s; if events are stored elsewhere, pass the server's --config", sink.URL.FilePath())
		}
	}
	archive, err := rewrite.Open(ctx, &sink)
	if err != nil {
		return nil, err
	}
	return record.Read(ctx, view.Files{Archive: archive}, query)
}

func (f *userFlags) warn(w io.Writer, r *record.Record) {
	if r.FromSharedDevices > 0 {
		fmt.Fprintf(w, "warning: this includes %s from shared devices, which may be another user's; check before you hand them over\n",
			english.Plural(r.FromSharedDevices, "anonymous event", ""))
	}
	if len(r.EarlierIDs) > 0 && !f.aliases {
		fmt.Fprintf(w, "warning: this leaves out the events of the earlier ids %q; if they are this person's, add --aliases\n", r.EarlierIDs)
	}
	if r.UserID != "" && r.PersonID != r.UserID {
		fmt.Fprintf(w, "warning: an alias leads from this id to %q, whose events are left out; ask for that id with --aliases\n", r.PersonID)
	}
}

func (f *userFlags) print(out io.Writer, r *record.Record) error {
	w := bufio.NewWriter(out) // Flush returns the first error.
	switch {
	case f.events:
		for _, line := range r.Lines {
			fmt.Fprintln(w, terminal.Text(string(line)))
		}
	case f.asJSON:
		text, err := json.Marshal(r.Summary, json.Deterministic(true), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
		if err != nil {
			return err
		}
		fmt.Fprintln(w, terminal.Text(string(text)))
	default:
		printSummary(w, &r.Summary)
	}
	return w.Flush()
}

func printSummary(w io.Writer, s *record.Summary) {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	section := func(title string, lines ...string) {
		for _, line := range lines {
			fmt.Fprintf(table, "%s\t%s\n", title, terminal.Text(line))
			title = ""
		}
	}
	var traits, devices, counts []string
	for _, name := range slices.Sorted(maps.Keys(s.Traits)) {
		traits = append(traits, fmt.Sprintf("%s: %s", name, s.Traits[name]))
	}
	for _, device := range s.Devices {
		if device.Shared {
			device.AnonymousID += " (shared)"
		}
		devices = append(devices, device.AnonymousID)
	}
	commonestFirst := func(a, b string) int { return cmp.Or(s.Counts[b]-s.Counts[a], strings.Compare(a, b)) }
	for _, name := range slices.SortedFunc(maps.Keys(s.Counts), commonestFirst) {
		counts = append(counts, fmt.Sprintf("%s: %d", name, s.Counts[name]))
	}
	section("user", cmp.Or(s.UserID, "none; a visitor who has not logged in"))
	section("earlier ids", s.EarlierIDs...)
	section("devices", devices...)
	section("traits", traits...)
	section("first seen", s.FirstSeen.Format(time.RFC3339))
	section("last seen", s.LastSeen.Format(time.RFC3339))
	section("events", slices.Insert(counts, 0, fmt.Sprintf("%d in all", s.Events))...)
	_ = table.Flush() // The writer keeps its error.
}
