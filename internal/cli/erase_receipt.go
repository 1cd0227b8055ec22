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
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "PLACE\tEVENTS\tNOW\tWHERE")
	var notReached, failed []string
	for _, place := range r.Places {
		name := strings.TrimSpace(place.Kind + " " + place.Name)
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", name, countErased(place, r.DryRun), stateOf(place), terminal.Text(whereErased(place)))
		for _, remark := range place.NotReached {
			notReached = append(notReached, name+": "+remark)
		}
		for _, cause := range place.Errors {
			failed = append(failed, name+": "+cause)
		}
	}
	err := table.Flush()
	printRemarks(out, "Not reached", notReached)
	printRemarks(out, "Failed", failed)
	return err
}

// countErased gives no number for a place that was not searched, where 0 would read as none.
func countErased(place *erase.Report, dryRun bool) string {
	switch {
	case place.Status == erase.Unreachable, place.Status == erase.Failed && place.Events == 0:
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

// printNotFound shows ids, so it does not write where the receipt goes.
func printNotFound(out io.Writer, users []string) {
	const most = 20
	if len(users) == 0 {
		return
	}
	fmt.Fprintln(out, "\nUnless they were erased before, check these ids, of which no event was found. Case and leading zeros count.")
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
