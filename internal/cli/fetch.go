package cli

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"hotpath/internal/fetch"
	"hotpath/internal/platform/config"
	"hotpath/internal/platform/route"
	"hotpath/internal/platform/terminal"
)

// previewLength is how many characters of each object are shown.
const previewLength = 2000

func fetchCommand(g *globals) *cobra.Command {
	var timeout time.Duration
	var asJSON, raw bool
	cmd := &cobra.Command{
		Use:   "fetch STORE KEY...",
		Short: "Read objects from one of fetch's stores",
		Long: "Read objects as the server would, with the store's settings and this shell's credentials.\n" +
			"No server needs to run. The exit status is 1 unless every key is ok.",
		Example: "  hotpath fetch articles 2026/a.json 2026/b.json\n  hotpath fetch --raw images logo.png > logo.png",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) < 2 {
				return errors.New("name a store and at least one key: hotpath fetch STORE KEY [KEY]")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			c, err := g.load()
			if err != nil {
				return err
			}
			store, err := c.OpenFetchStore(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			defer store.Close(cmd.Context())
			if !cmd.Flags().Changed("timeout") {
				timeout = min(timeout, store.MaxTimeout())
			}
			reply, err := store.Fetch(cmd.Context(), fetch.Request{Keys: args[1:], TimeoutMS: new(float64(timeout.Milliseconds()))})
			if err != nil {
				return err
			}
			return printFetched(cmd.OutOrStdout(), reply.Results, asJSON, raw)
		},
	}
	cmd.ValidArgsFunction = firstArgument(g.fromSettings(storeNames))
	cmd.Flags().DurationVar(&timeout, "timeout", 10*time.Second, "the deadline")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print each result as a line of JSON")
	cmd.Flags().BoolVar(&raw, "raw", false, "print only the objects' bytes, one after another")
	cmd.MarkFlagsMutuallyExclusive("json", "raw")
	return cmd
}

func printFetched(w io.Writer, results []fetch.Result, asJSON, raw bool) error {
	var failed []fetch.Result
	for _, r := range results {
		if r.Status != fetch.StatusOK {
			failed = append(failed, r)
		}
		var err error
		switch {
		case raw:
			_, err = w.Write(r.Bytes())
		case asJSON:
			_, err = fmt.Fprintln(w, terminal.Text(string(route.Marshal(r))))
		default:
			_, err = fmt.Fprint(w, resultHeading(r), "\n", resultPreview(r))
		}
		if err != nil {
			return err
		}
	}
	if len(failed) > 0 {
		return fmt.Errorf("%d of %d keys did not come; the first is %s", len(failed), len(results), resultHeading(failed[0]))
	}
	return nil
}

func resultHeading(r fetch.Result) string {
	facts := []string{string(r.Status)}
	if r.Status == fetch.StatusOK {
		facts = append(facts, config.Size(len(r.Bytes())).String())
	}
	for _, fact := range []string{r.ContentType, r.ContentEncoding, r.ETag, r.Error} {
		if fact != "" {
			facts = append(facts, fact)
		}
	}
	return terminal.Text(r.Key + ": " + strings.Join(facts, ", "))
}

// resultPreview is indented, so that no object can pass for the heading of another.
func resultPreview(r fetch.Result) string {
	if len(r.BodyBase64) > 0 {
		return "  (not text; --raw gives the bytes)\n"
	}
	var preview strings.Builder
	for line := range strings.Lines(fmt.Sprintf("%.*s", previewLength, r.Bytes())) {
		line = strings.ReplaceAll(strings.TrimRight(line, "\r\n"), "\t", "    ")
		fmt.Fprintf(&preview, "  %s\n", terminal.Text(line))
	}
	if utf8.RuneCount(r.Bytes()) > previewLength {
		preview.WriteString("  (cut short; --raw gives it all)\n")
	}
	return preview.String()
}
