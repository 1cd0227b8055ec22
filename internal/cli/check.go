package cli

import (
	"cmp"
	"fmt"

	"github.com/spf13/cobra"

	"hotpath/internal/platform/terminal"
)

func checkCommand(g *globals) *cobra.Command {
	var connect bool
	cmd := &cobra.Command{
		Use:   "check",
		Short: "Validate the settings",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			c, err := g.load()
			if err != nil {
				return err
			}
			warnings, err := c.CheckRouting(g.mounts)
			if err != nil {
				return err
			}
			out := cmd.OutOrStdout()
			fmt.Fprintf(out, "%s: valid\n", cmp.Or(c.Source, "defaults and environment"))
			for _, warning := range append(warnings, c.Warnings()...) {
				fmt.Fprintln(out, "warning:", warning)
			}
			if !connect {
				return nil
			}
			checks, failed := c.CheckSinks(cmd.Context()), 0
			for _, check := range checks {
				result := "ok"
				if check.Err != nil {
					result = terminal.Text(check.Err.Error())
					failed++
				}
				fmt.Fprintf(out, "sink %s (%s): %s\n", check.Name, check.URL, result)
			}
			if failed > 0 {
				return fmt.Errorf("%d of %d sinks cannot take events", failed, len(checks))
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&connect, "connect", false, "also try every sink, without sending an event")
	return cmd
}
