package cli

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"time"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"hotpath/internal/app"
	"hotpath/internal/events/erase"
	"hotpath/internal/events/erase/erased"
	"hotpath/internal/events/sink/archive/rewrite"
	"hotpath/internal/platform/terminal"
)

type eraseFlags struct {
	ids                  erase.IDs
	from, export, load   string
	dryRun, lift, asJSON bool
	aliases              bool
	wait                 time.Duration
}

func eraseCommand(g *globals) *cobra.Command {
	var f eraseFlags
	cmd := &cobra.Command{
		Use:   "erase --user ID...",
		Short: "Remove users' events from everywhere, and drop those that they send later",
		Long: "Remove users' events from archives, Postgres, BigQuery, ClickHouse, rejected and set-aside files and the spool, with the\n" +
			"anonymous events of their devices. Their later events are acknowledged and dropped. The receipt says what could\n" +
			"not be reached, and the status is non-zero if a place failed. It works with the server running or stopped. If it\n" +
			"is killed, run it again. With peers, it covers every node and gives one receipt.\n\n" +
			"Ids match in their exact case and in all sources, as do their hashes under every configured hash_key.",
		Example: "  hotpath erase --user u123 --dry-run\n  hotpath erase --from ids.txt --json > receipt.json\n  hotpath erase --lift --user u123",
		RunE: func(cmd *cobra.Command, args []string) error {
			c, err := g.load()
			if err != nil {
				return err
			}
			log := slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), &slog.HandlerOptions{Level: slog.LevelWarn}))
			o, err := c.EraseOptions(g.dial, f.wait, log)
			if err != nil {
				return err
			}
			if err := c.Folder().CheckNotRoot(); err != nil && f.export == "" { // An export only reads.
				return err
			}
			if f.export == "" {
				if err := g.addPeers(c, &o); err != nil {
					return err
				}
			}
			o.DryRun, o.Aliases = f.dryRun, f.aliases
			o.Waiting = func(what string) { fmt.Fprintln(cmd.ErrOrStderr(), "waiting for", terminal.Text(what)) }
			return f.run(cmd, o, args)
		},
	}
	flags := cmd.Flags()
	flags.StringArrayVar(&f.ids.Users, "user", nil, "a userId; more may follow the `id`, or the flag may be repeated")
	flags.StringArrayVar(&f.ids.Anonymous, "anonymous-id", nil, "an anonymousId, for the events that have no userId; likewise for more than one `id`")
	flags.StringVar(&f.from, "from", "", "a `file` of up to 1,000,000 lines, each a userId or JSON such as {\"anonymousId\":\"a1\"}; - is the standard input")
	flags.BoolVar(&f.aliases, "aliases", false, "also erase the users' earlier userIds; anyone with a write key can send an alias, so look at them first")
	flags.BoolVar(&f.dryRun, "dry-run", false, "count the events, and change nothing")
	flags.BoolVar(&f.asJSON, "json", false, "print the receipt as JSON")
	flags.BoolVar(&f.lift, "lift", false, "take the new events of these ids and their devices again; the old ones stay erased, and an earlier userId must be named")
	flags.StringVar(&f.export, "export", "", "only write the list of erased ids to a `file`, for a backup, or a node that cannot read a sink's")
	flags.StringVar(&f.load, "load", "", "only merge an exported `file` into this node's list")
	flags.DurationVar(&f.wait, "wait", rewrite.DefaultWait, "how long to wait for another command, or for a sink to end its attempt")
	g.addLocalFlag(cmd)
	for _, other := range []string{"user", "anonymous-id", "from", "dry-run", "json", "lift", "aliases"} {
		cmd.MarkFlagsMutuallyExclusive("export", "load", other)
	}
	cmd.MarkFlagsMutuallyExclusive("lift", "json")
	cmd.MarkFlagsMutuallyExclusive("lift", "aliases")
	cmd.MarkFlagsOneRequired("user", "anonymous-id", "from", "export", "load")
	completeFlags(cmd, map[string]cobra.CompletionFunc{"from": completeFiles, "export": completeFiles, "load": completeFiles})
	return cmd
}

// addPeers adds the other nodes that take events. This one need not be running.
func (g *globals) addPeers(c *app.Config, o *erase.Options) error {
	roster, err := g.findIngestNodes()
	if err != nil && (g.isLocal || len(c.Peers) == 0) || err == nil && !roster.IsFleet {
		return nil // A node by itself is erased from through its data folder.
	}
	if err != nil {
		return fmt.Errorf("cannot find the peers: %w", err)
	}
	o.Name = "here"
	for _, node := range roster.Nodes {
		switch {
		case node.Self:
			o.Name = node.Name
		case node.Error != nil:
			o.Peers = append(o.Peers, erase.Peer{Name: node.Name, Err: fmt.Errorf("it did not answer: %w", node.Error)})
		case slices.Contains(node.Reply.Parts, "ingest"):
			o.Peers = append(o.Peers, erase.Peer{Name: node.Name, API: node.Client})
		}
	}
	return nil
}

func (f *eraseFlags) run(cmd *cobra.Command, o erase.Options, args []string) error {
	if err := f.gatherIDs(cmd, args); err != nil {
		return err
	}
	switch {
	case f.export != "":
		return exportErased(cmd, o.DataDir, f.export)
	case f.load != "":
		return loadErased(cmd, o, f.load)
	case len(f.ids.Users)+len(f.ids.Anonymous) == 0:
		return errors.New("no id was given, so nothing was done")
	case f.lift:
		return liftErased(cmd, o, f.ids)
	}

	receipt, err := erase.Run(cmd.Context(), o, f.ids)
	if err != nil {
		return fmt.Errorf("%w\nthe erasure is not complete; run it again", err)
	}
	if err := printReceipt(cmd.OutOrStdout(), receipt, f.asJSON); err != nil {
		return err
	}
	printPrivate(cmd.ErrOrStderr(), receipt)
	if len(receipt.Spared) > 0 {
		return errors.New("earlier userIds are left; if they are these users', run it again with --aliases")
	}
	if !receipt.Complete {
		return errors.New("the places that failed may still hold the events; mend the cause, and run it again")
	}
	return nil
}

func liftErased(cmd *cobra.Command, o erase.Options, ids erase.IDs) error {
	lifted, err := erase.Lift(cmd.Context(), o, ids)
	if err != nil {
		return err
	}
	verb := "lifted"
	if o.DryRun {
		verb = "would lift"
	}
	fmt.Fprintf(cmd.OutOrStdout(), "%s %s of %d given; events received before a lift stay erased\n",
		verb, english.Plural(lifted, "erased id", ""), len(ids.Users)+len(ids.Anonymous))
	return nil
}

func exportErased(cmd *cobra.Command, dataDir, name string) error {
	if _, err := os.Stat(dataDir); err != nil { // An empty list would hide a mistyped data_dir.
		return fmt.Errorf("there is no data folder to export from: %w", err)
	}
	list, err := erased.Read(dataDir)
	if err != nil {
		return err
	}
	if name == "-" {
		_, err = cmd.OutOrStdout().Write(list.Marshal())
		return err
	}
	if err := os.WriteFile(name, list.Marshal(), 0o600); err != nil {
		return err
	}
	fmt.Fprintf(cmd.OutOrStdout(), "exported the list, with %s\n", english.Plural(list.Summary().IDs, "erased id", ""))
	return nil
}

func loadErased(cmd *cobra.Command, o erase.Options, name string) error {
	file, err := openOrStdin(cmd, name)
	if err != nil {
		return err
	}
	defer file.Close()
	other, err := erased.Decode(file)
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	summary, err := erase.Load(cmd.Context(), o, other)
	if err != nil {
		return err
	}
	fmt.Fprintf(cmd.OutOrStdout(), "the list now has %s; nothing was deleted\n", english.Plural(summary.IDs, "erased id", ""))
	return nil
}
