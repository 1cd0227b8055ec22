package cli

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/dustin/go-humanize/english"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"hotpath/internal/events/erase"
	"hotpath/internal/platform/terminal"
)

func printReceipt(out io.Writer, r *erase.Receipt, asJSON bool) error {
	if asJSON {
		text, err := json.Marshal(r, jsontext.WithIndent("  "), json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
		if err == nil {
			_, err = fmt.Fprintf(out, "%s\n", text)
		}
		return err
	}

	title := "Erasure"
	if r.DryRun {
		title = "Dry run, which changed nothing,"
	}
	fmt.Fprintf(out, "%s at %s of %s (with %s) and %s\n\n", title, r.Time.Format(time.RFC3339),
		english.Plural(r.Users, "user", ""), english.Plural(r.Devices, "device", ""), english.Plural(r.AnonymousIDs, "anonymous id", ""))
	if r.UsersNotFound > 0 {
		fmt.Fprintf(out, "No event was found of %s.\n\n", english.Plural(r.UsersNotFound, "user", ""))
	}
	if r.SharedDevices > 0 {
		fmt.Fprintf(out, "Others use %s too, whose later anonymous events are stored.\n\n", english.Plural(r.SharedDevices, "device", ""))
	}
	if r.EarlierIDs+r.EarlierIDsLeft > 0 {
		fmt.Fprintf(out, "It takes in %s, and leaves %d.\n\n", english.Plural(r.EarlierIDs, "earlier userId", ""), r.EarlierIDsLeft)
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "PLACE\tEVENTS\tNOW\tWHERE")
	var notReached, writers, failed []string
	for _, place := range r.Places {
		name := strings.TrimSpace(place.Kind + " " + place.Name)
		if place.Node != "" {
			name += " on " + place.Node
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", name, countErased(place, r.DryRun), stateOf(place), terminal.Text(whereErased(place)))
		for _, remark := range place.NotReached {
			notReached = append(notReached, name+": "+remark)
		}
		for _, writer := range place.OtherWriters {
			writers = append(writers, name+": "+writer)
		}
		for _, cause := range place.Errors {
			failed = append(failed, name+": "+cause)
		}
	}
	err := table.Flush()
	printRemarks(out, "Not reached", notReached)
	printRemarks(out, "Other writers, whose own files were not searched; run this there too", writers)
	printRemarks(out, "Failed", failed)
	return err
}

// countErased gives no number for a place that was not searched, where 0 would read as none.
func countErased(place *erase.Report, dryRun bool) string {
	switch {
	case place.Status == erase.Unreachable, place.Status == erase.Requested, place.Status == erase.Failed && place.Events == 0:
		return "-"
	case place.Events == 0:
		return "none"
	case dryRun, place.Kind == "spool":
		return fmt.Sprint(place.Events, " found")
	}
	return fmt.Sprint(place.Events, " removed")
}

func stateOf(place *erase.Report) string {
	if place.Status == erase.Counted {
		return "unchanged"
	}
	return strings.ReplaceAll(string(place.Status), "_", " ")
}

// printPrivate shows ids, so it does not write where the receipt goes.
func printPrivate(out io.Writer, r *erase.Receipt) {
	const mostNotFound = 20
	printIDs(out, "Unless they were erased before, check these ids, of which no event was found. Case and leading zeros count.", r.NotFound, mostNotFound)
	printIDs(out, "Aliases lead to the users from these earlier userIds, which were not erased. Anyone with a write key can send an alias.", r.Spared, len(r.Spared))
	for _, place := range r.Places {
		if place.Statement != "" {
			fmt.Fprintf(out, "\nRun this for the sink %s:\n%s;\n", place.Name, terminal.Text(place.Statement))
		}
	}
}

func printIDs(out io.Writer, heading string, users []string, most int) {
	if len(users) == 0 {
		return
	}
	fmt.Fprintf(out, "\n%s\n", heading)
	for _, user := range users[:min(len(users), most)] {
		fmt.Fprintf(out, "  %.200q\n", user)
	}
	if len(users) > most {
		fmt.Fprintf(out, "  and %d more\n", len(users)-most)
	}
}

func whereErased(place *erase.Report) string {
	var parts []string
	if place.Files > 0 {
		parts = append(parts, english.Plural(place.Files, "file", ""))
	}
	for _, table := range slices.Sorted(maps.Keys(place.Rows)) {
		parts = append(parts, fmt.Sprintf("%d in %s", place.Rows[table], table))
	}
	if len(parts) == 0 {
		return place.Location
	}
	return fmt.Sprintf("%s (%s)", place.Location, strings.Join(parts, ", "))
}

func printRemarks(out io.Writer, heading string, remarks []string) {
	if len(remarks) > 0 {
		fmt.Fprintf(out, "\n%s:\n", heading)
	}
	for _, remark := range remarks {
		fmt.Fprintln(out, "  "+terminal.Text(remark))
	}
}
