package cli

import (
	"cmp"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"hotpath/internal/app"
	"hotpath/internal/events/sink/actions"
	"hotpath/internal/platform/route"
	"hotpath/internal/platform/terminal"
)

func destinationsCommand(g *globals) *cobra.Command {
	var install, asJSON bool
	cmd := &cobra.Command{
		Use:   "destinations [NAME [ACTION]]",
		Short: "List Segment's destinations, or show one's settings and actions, or an action's fields",
		Long: "List the destinations in Segment's package, which actions:// sinks run. With NAME, show that one's settings,\n" +
			"actions and presets, and a sink to paste. With ACTION too, show the action's fields and their defaults.\n" +
			"It needs Node 18 or later.",
		Example: "  hotpath destinations --install\n  hotpath destinations amplitude\n  hotpath destinations amplitude logEventV2",
		Args:    cobra.MaximumNArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx, out := cmd.Context(), cmd.OutOrStdout()
			dir, err := app.ActionsPackage(g.configFile)
			if err != nil {
				return err
			}
			if install {
				return actions.Install(ctx, dir, cmd.ErrOrStderr())
			}
			var found any
			var show func() error
			if len(args) == 0 {
				var all []actions.Destination
				all, err = actions.List(ctx, dir)
				found, show = all, func() error { return listDestinations(out, all) }
			} else {
				var d actions.Destination
				d, err = actions.Describe(ctx, dir, args[0])
				found, show = d, func() error { return showDestination(out, &d, args[1:]) }
			}
			if err != nil {
				return err
			}
			if asJSON {
				_, err := fmt.Fprintf(out, "%s\n", route.Marshal(found))
				return err
			}
			return show()
		},
	}
	cmd.Flags().BoolVar(&install, "install", false, "have npm install the tested version of the package, at ingest.actions_package")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func listDestinations(out io.Writer, all []actions.Destination) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "NAME\tIN SEGMENT\tNOTE")
	for _, d := range all {
		note := ""
		if d.Obstacle != "" {
			note = "cannot work here: " + d.Obstacle
		}
		fmt.Fprintf(table, "%s\t%s\t%s\n", terminal.Text(d.Name), terminal.Text(d.Title), terminal.Text(note))
	}
	return table.Flush()
}

func showDestination(out io.Writer, d *actions.Destination, action []string) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	if len(action) > 0 {
		i := slices.IndexFunc(d.Actions, func(a actions.Action) bool { return a.Name == action[0] })
		if i < 0 {
			return fmt.Errorf("%s has no action called %q; `hotpath destinations %[1]s` lists them", d.Name, action[0])
		}
		showFields(table, d.Actions[i].Fields)
		return table.Flush()
	}

	fmt.Fprintf(table, "%s is %q in Segment.\n", d.Name, d.Title)
	if d.Obstacle != "" {
		fmt.Fprintf(table, "It cannot work here: it %s.\n", d.Obstacle)
	}
	fmt.Fprintln(table, "\nSettings:")
	showFields(table, d.Settings)
	fmt.Fprintf(table, "\nActions (`hotpath destinations %s ACTION` shows one's fields):\n", d.Name)
	for _, a := range d.Actions {
		fmt.Fprintf(table, "  %s\t%s\n", a.Name, brief(a.Description))
	}
	fmt.Fprintln(table, "\nPresets:")
	for _, p := range d.Presets {
		fmt.Fprintf(table, "  %s\t%s\n", p.Action, terminal.Text(p.Subscribe))
	}
	fmt.Fprintln(table, "\nFor ingest.sinks:")
	fmt.Fprint(table, sinkToPaste(d))
	return table.Flush()
}

func showFields(table io.Writer, fields []actions.Field) {
	for _, f := range fields {
		value := string(f.Default)
		if f.IsNeeded() {
			value = "required"
		}
		if len(f.Choices) > 0 {
			value += fmt.Sprintf(", of %.80s", route.Marshal(f.Choices))
		}
		fmt.Fprintf(table, "  %s\t%s\t%s\t%s\n", f.Name, f.Type, terminal.Text(strings.TrimPrefix(value, ", ")), brief(f.Description))
	}
}

// brief is the first sentence.
func brief(description string) string {
	sentence, _, _ := strings.Cut(strings.Join(strings.Fields(description), " "), ". ")
	return terminal.Text(fmt.Sprintf("%.120s", sentence))
}

var notInAVariable = regexp.MustCompile(`\W+|([a-z])([A-Z])`)

// sinkToPaste takes every value that the team must give from a variable.
func sinkToPaste(d *actions.Destination) string {
	reference := func(name string) string {
		return `"${` + strings.ToUpper(strings.TrimLeft(notInAVariable.ReplaceAllString(d.Name+"_"+name, "${1}_$2"), "0123456789")) + `}"`
	}
	var b strings.Builder
	group := func(indent, title string, names []string, valueOf func(string) string) {
		if len(names) > 0 {
			fmt.Fprintf(&b, "%s%s:\n", indent, title)
		}
		for _, name := range names {
			fmt.Fprintf(&b, "%s  %s: %s\n", indent, name, valueOf(name))
		}
	}
	fmt.Fprintf(&b, "    - name: %s\n      url: actions://%[1]s\n", d.Name)
	group("      ", "settings", neededAmong(d.Settings), reference)
	group("      ", "oauth", d.OAuthSettings(), reference)
	group("      ", "env", d.Variables, func(name string) string { return `"${` + name + `}"` })
	if len(d.Presets) == 0 && len(d.Actions) > 0 {
		a := d.Actions[0]
		fmt.Fprintf(&b, "      subscriptions:\n        - action: %s\n          subscribe: %q\n", a.Name, cmp.Or(a.Subscribe, `type = "track"`))
		group("          ", "mapping", neededAmong(a.Fields), reference)
	}
	return b.String()
}

func neededAmong(fields []actions.Field) (names []string) {
	for _, f := range fields {
		if f.IsNeeded() {
			names = append(names, f.Name)
		}
	}
	return names
}
