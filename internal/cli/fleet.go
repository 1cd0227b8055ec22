package cli

import (
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"hotpath/internal/app"
	"hotpath/internal/platform/route"
	"hotpath/internal/serve/fleet"
)

// addLocalFlag is for a command that covers the peers.
func (g *globals) addLocalFlag(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&g.isLocal, "local", false, "keep to this node, and leave out its peers")
}

// findNodes finds those that the command covers.
func (g *globals) findNodes() (*fleet.Roster, error) {
	if !g.isLocal {
		return app.FindNodes(g.ctx, g.configFile)
	}
	server, err := g.dial()
	return fleet.Alone(server), err
}

// findIngestNodes leaves out those that take no events, unless all are such: then each will say so.
func (g *globals) findIngestNodes() (*fleet.Roster, error) {
	roster, err := g.findNodes()
	if err != nil {
		return nil, err
	}
	isOther := func(n fleet.Answer[fleet.Info]) bool {
		return n.Error == nil && !slices.Contains(n.Reply.Parts, "ingest")
	}
	if nodes := slices.DeleteFunc(slices.Clone(roster.Nodes), isOther); len(nodes) > 0 {
		roster.Nodes = nodes
	}
	return roster, nil
}

// about starts a line that concerns one node of several.
func about(node *fleet.Node) string {
	if node.Name == "" {
		return ""
	}
	return node.Name + ": "
}

// hasCode reports whether err is a server's refusal with that code.
func hasCode(err error, code string) bool {
	refusal, ok := errors.AsType[*route.Error](err)
	return ok && refusal.Code == code
}
