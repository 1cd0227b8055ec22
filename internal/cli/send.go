package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"
	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"

	"hotpath/internal/app"
	"hotpath/internal/events/backfill"
	"hotpath/internal/events/ingest"
	"hotpath/internal/platform/config"
	"hotpath/internal/platform/post"
	"hotpath/internal/platform/terminal"
	"hotpath/internal/serve/server"
)

func sendCommand(g *globals) *cobra.Command {
	var o backfill.Options
	var url, source string
	cmd := &cobra.Command{
		Use:   "send FILE...",
		Short: "Send past events from files to a server",
		Long: "Send events from JSON Lines, a JSON array or an archive's folder, gzipped or not; - is standard input.\n" +
			"Each keeps its timestamp. Bad lines are listed by number and make the exit status 1; the rest are sent.",
		Example: "  hotpath send export.jsonl.gz\n  hotpath send --url https://events.example.com --write-key \"$KEY\" old-node/events",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return errors.New("name at least one file or folder, or - for standard input")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			files, size, err := backfill.List(args)
			if err != nil {
				return err
			}
			if err := g.aimSend(&o, url, source); err != nil {
				return err
			}
			return runSend(cmd, files, size, o)
		},
	}
	cmd.Flags().StringVar(&url, "url", "", "the server's `URL` (default: where the settings listen)")
	cmd.Flags().StringVar(&o.Key, "write-key", "", "the write `key` (default: $HOTPATH_WRITE_KEY, else from the settings)")
	cmd.Flags().StringVar(&source, "source", "", "use the key of the source with this `name` in the settings")
	cmd.Flags().DurationVar(&o.RetryFor, "retry-for", 2*time.Minute, "how long to retry one batch")
	cmd.Flags().BoolVar(&o.DryRun, "dry-run", false, "list the bad lines, and send nothing")
	cmd.MarkFlagsMutuallyExclusive("write-key", "source")
	cmd.ValidArgsFunction = completeFiles
	completeFlags(cmd, map[string]cobra.CompletionFunc{"source": g.fromIngest(sourceNames)})
	return cmd
}

// aimSend fills in the URL and the keys. It reads the settings only for what the flags leave open.
func (g *globals) aimSend(o *backfill.Options, url, source string) error {
	if source == "" {
		o.Key = cmp.Or(o.Key, os.Getenv("HOTPATH_WRITE_KEY"))
	}
	if url == "" || o.Key == "" {
		c, err := g.load()
		if err != nil {
			return err
		}
		if url == "" {
			if url, err = listenURL(c); err != nil {
				return err
			}
		}
		if o.Key == "" {
			if o.Key, o.Keys, err = sendKeys(c, source); err != nil {
				return err
			}
		}
	}
	o.URL = config.URL(strings.TrimSuffix(strings.TrimRight(url, "/"), "/v1/batch") + "/v1/batch")
	if err := post.CheckURL(o.URL); err != nil {
		return fmt.Errorf("--url %w", err)
	}
	return nil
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
		keys[s.Name] = string(s.WriteKey)
	}
	names := c.Ingest.SourceNames()
	if source == "" && len(names) > 1 {
		return "", keys, nil
	}
	if key = keys[cmp.Or(source, names[0])]; key == "" {
		return "", nil, fmt.Errorf("--source %q must be one of %q", source, names)
	}
	return key, nil, nil
}

func runSend(cmd *cobra.Command, files []string, size int64, o backfill.Options) error {
	out := cmd.OutOrStdout()
	piped := slices.Contains(files, backfill.Stdin)
	// A bar would be drawn over what is being typed.
	visible := isTerminal(os.Stderr) && (!piped || !isTerminal(os.Stdin))
	bar := progressbar.NewOptions64(cmp.Or(size, -1),
		progressbar.OptionSetWriter(os.Stderr), progressbar.OptionSetVisibility(visible),
		progressbar.OptionShowBytes(true), progressbar.OptionShowCount(), progressbar.OptionThrottle(100*time.Millisecond),
		progressbar.OptionClearOnFinish(), progressbar.OptionSetSpinnerChangeInterval(0))
	erase := func() {
		if visible {
			_ = bar.Clear()
		}
	}
	say := func(w io.Writer, line string) {
		erase()
		fmt.Fprintln(w, terminal.Text(line))
	}
	// The bar's errors, such as for a file that has grown, are no reason to stop.
	o.Progress = func(bytes int) { _ = bar.Add(bytes) }
	o.Bad = func(at backfill.Place, reason string) { say(out, fmt.Sprintf("%v: %s", at, reason)) }
	o.Retrying = func(cause error) { say(cmd.ErrOrStderr(), fmt.Sprintf("retrying for up to %v: %v", o.RetryFor, cause)) }
	if piped {
		o.Stdin = interruptible(cmd.Context(), cmd.InOrStdin())
	}

	summary, err := backfill.Send(cmd.Context(), files, o)
	verb := "sent"
	if o.DryRun {
		verb = "would send"
	}
	say(out, fmt.Sprintf("%s %s from %s; %s, %s", verb, english.Plural(summary.Sent, "event", ""), english.Plural(len(files), "file", ""),
		english.Plural(summary.Bad, "bad line", ""), english.Plural(summary.Retries, "retry", "retries")))
	if err == nil && summary.Bad > 0 {
		return errors.New("the bad lines above were not sent")
	}
	return err
}

// interruptible lets Ctrl-C end a read that waits on a terminal or a pipe. Such a read cannot be
// cancelled, so its goroutine is left to end with the process.
func interruptible(ctx context.Context, in io.Reader) io.Reader {
	r, w := io.Pipe()
	context.AfterFunc(ctx, func() { w.CloseWithError(ctx.Err()) })
	go func() {
		_, err := io.Copy(w, in)
		w.CloseWithError(err)
	}()
	return r
}
