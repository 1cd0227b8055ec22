package cli

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"hotpath/internal/app"
	"hotpath/internal/events/backfill"
	"hotpath/internal/events/ingest"
	"hotpath/internal/platform/config"
	"hotpath/internal/platform/post"
	"hotpath/internal/serve/server"
)

func sendCommand(g *globals) *cobra.Command {
	var o backfill.SendOptions
	var url, source string
	cmd := &cobra.Command{
		Use:   "send FILE...",
		Short: "Send past events from files to a server",
		Long: "Send events from files of JSON, gzipped or not, or from an archive; - is standard input. Each keeps its\n" +
			"timestamp, is received now, and goes to every sink; `hotpath import` keeps history under its own dates.\n" +
			"Bad lines are listed by number and make the exit status 1; the rest are sent.",
		Example: "  hotpath send export.jsonl.gz\n  hotpath send --url https://events.example.com --write-key \"$KEY\" old-node/events",
		Args:    needPaths,
		RunE: func(cmd *cobra.Command, args []string) error {
			settings, err := g.aimSend(&o, url, source)
			if err != nil {
				return err
			}
			run, err := startFileRun(cmd, settings, args, backfill.Range{})
			if err != nil {
				return err
			}
			return runSend(run, o)
		},
	}
	cmd.Flags().StringVar(&url, "url", "", "the server's `URL` (default: where the settings listen)")
	cmd.Flags().StringVar(&o.Key, "write-key", "", "the write `key` (default: $HOTPATH_WRITE_KEY, else that of the settings' only source, else that of each event's sourceName)")
	cmd.Flags().StringVar(&source, "source", "", "use the key of the source with this `name` in the settings")
	cmd.Flags().DurationVar(&o.RetryFor, "retry-for", 2*time.Minute, "how long to retry one batch")
	cmd.Flags().BoolVar(&o.DryRun, "dry-run", false, "list the bad lines, and send nothing")
	cmd.MarkFlagsMutuallyExclusive("write-key", "source")
	cmd.ValidArgsFunction = completeFiles
	completeFlags(cmd, map[string]cobra.CompletionFunc{"source": g.fromIngest(sourceNames)})
	return cmd
}

// aimSend fills in the URL and the keys. It reads the settings only for what the flags leave open,
// and otherwise returns empty ones.
func (g *globals) aimSend(o *backfill.SendOptions, url, source string) (c *app.Config, err error) {
	if source == "" {
		o.Key = cmp.Or(o.Key, os.Getenv("HOTPATH_WRITE_KEY"))
	}
	c = new(app.Config)
	if url == "" || o.Key == "" {
		c, err = g.load()
	}
	if err == nil && url == "" {
		url, err = listenURL(c)
	}
	if err == nil && o.Key == "" {
		o.Key, o.Keys, err = sendKeys(c, source)
	}
	if err != nil {
		return nil, err
	}
	o.URL = config.URL(strings.TrimSuffix(strings.TrimRight(url, "/"), "/v1/batch") + "/v1/batch")
	if err := post.CheckURL(o.URL); err != nil {
		return nil, fmt.Errorf("--url %w", err)
	}
	return c, nil
}

func listenURL(c *app.Config) (string, error) {
	address, err := net.ResolveTCPAddr("tcp", c.Listen)
	switch {
	case err != nil:
		return "", err
	case c.Server.TLS != nil:
		return "", errors.New("the server speaks HTTPS; pass --url with the name in its certificate")
	case address.Port == 0:
		return "", errors.New("the server picks its own port; pass --url")
	}
	if address.IP == nil {
		address.IP = net.IPv4zero
	}
	return "http://" + server.LocalAddress(address), nil
}

// sendKeys returns the one key to use or, where there is a choice, each source's.
func sendKeys(c *app.Config, source string) (key string, keys map[string]string, err error) {
	if c.Ingest == nil {
		return "", nil, errors.New("ingest is not configured in these settings; pass --url and --write-key")
	}
	keys = map[string]string{ingest.DefaultSource: "any-key"}
	if len(c.Ingest.Sources) > 0 {
		clear(keys)
	}
	for _, s := range c.Ingest.Sources {
		for _, key := range s.Keys() { // The last is the newest.
			keys[s.Name] = string(key)
		}
	}
	names := c.Ingest.SourceNames()
	if source == "" && len(names) > 1 {
		return "", keys, nil
	}
	name := cmp.Or(source, names[0])
	key = keys[name]
	if key == "" && slices.Contains(names, name) {
		return "", nil, fmt.Errorf("the source %s takes webhooks, and has no write key; use hotpath import", name)
	}
	if key == "" {
		return "", nil, fmt.Errorf("--source %q must be one of %q", source, names)
	}
	return key, nil, nil
}

func runSend(run *fileRun, o backfill.SendOptions) error {
	o.ReadOptions = run.readOptions()
	o.Retrying = func(cause error) { run.warn("retrying for up to %v: %v", o.RetryFor, cause) }
	summary, err := backfill.Send(run.cmd.Context(), run.inputs, o)

	verb, duplicates := "sent", ""
	if o.DryRun {
		verb = "would send"
	}
	if summary.Duplicates > 0 {
		duplicates = ", " + english.Plural(summary.Duplicates, "duplicate", "")
	}
	run.say("%s %s from %s; %s, %s%s", verb, english.Plural(summary.Sent, "event", ""), english.Plural(run.inputs.Files, "file", ""),
		english.Plural(summary.Bad, "bad line", ""), english.Plural(summary.Retries, "retry", "retries"), duplicates)
	if err == nil && summary.Bad > 0 {
		return errors.New("the bad lines above were not sent")
	}
	return err
}
