package cli

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"

	"github.com/spf13/cobra"

	"hotpath/internal/app"
	"hotpath/internal/platform/route"
	"hotpath/internal/platform/terminal"
)

func reloadCommand(g *globals) *cobra.Command {
	return &cobra.Command{
		Use:   "reload",
		Short: "Have the running server read its settings and .env again",
		Long: "Apply all of the new settings, or none, without dropping a connection. It prints what changed, or\n" +
			"the problems with a non-zero status. SIGHUP does the same, and answers only in the log.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			client, err := g.dial()
			if err != nil {
				return err
			}
			var result app.Reloaded
			err = client.Call(cmd.Context(), http.MethodPost, "/api/reload", nil, &result)
			if _, refused := errors.AsType[*route.Error](err); refused {
				return fmt.Errorf("nothing was reloaded, and the old settings stay:\n%w", err)
			}
			if err != nil {
				return err
			}
			out := cmd.OutOrStdout()
			fmt.Fprintf(out, "reloaded %s\n", terminal.Text(cmp.Or(result.Source, "defaults and environment")))
			if len(result.Changes) == 0 {
				fmt.Fprintln(out, "nothing had changed")
			}
			for _, change := range result.Changes {
				fmt.Fprintln(out, terminal.Text(change.String()))
			}
			for _, rule := range result.Lifted {
				fmt.Fprintln(out, "lifted", terminal.Text(rule))
			}
			for _, warning := range result.Warnings {
				fmt.Fprintln(out, "warning:", terminal.Text(warning))
			}
			return nil
		},
	}
}
