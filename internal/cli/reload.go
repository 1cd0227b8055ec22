package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"hotpath/internal/app"
	"hotpath/internal/platform/route"
	"hotpath/internal/platform/terminal"
	"hotpath/internal/serve/admin"
	"hotpath/internal/serve/fleet"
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
			var before fleet.Info
			_ = client.Call(cmd.Context(), http.MethodGet, fleet.InfoPath, nil, &before) // The reload has the same error to tell.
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
			if before.HasPeers {
				result.Warnings = append(result.Warnings, peersLeftBehind(cmd.Context(), client, before)...)
			}
			for _, warning := range result.Warnings {
				fmt.Fprintln(out, "warning:", terminal.Text(warning))
			}
			return nil
		},
	}
}

// peersLeftBehind names each peer that still has settings which this node had before its reload. Those
// that differed already, as an edge's do from a loader's, are not meant to follow.
func peersLeftBehind(ctx context.Context, server *admin.Client, before fleet.Info) (warnings []string) {
	roster, err := fleet.Through(ctx, server)
	if err != nil {
		return []string{fmt.Sprintf("only this node was reloaded, and its peers cannot be asked: %v", err)}
	}
	var changed []string
	for _, node := range roster.Nodes {
		for path, digest := range node.Reply.Settings {
			if node.Self && digest != before.Settings[path] {
				changed = append(changed, path)
			}
		}
	}
	slices.Sort(changed)
	for _, node := range roster.Nodes {
		old := slices.DeleteFunc(slices.Clone(changed), func(path string) bool { return node.Reply.Settings[path] != before.Settings[path] })
		switch {
		case node.Error != nil && changed != nil:
			warnings = append(warnings, fmt.Sprintf("only this node was reloaded, and %v", node.Err()))
		case len(old) > 0:
			warnings = append(warnings, fmt.Sprintf("%s still has the old %s; change its settings and reload there too", node.Name, strings.Join(old, " and ")))
		}
	}
	return warnings
}
