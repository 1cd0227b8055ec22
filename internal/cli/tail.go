package cli

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"hotpath/internal/events/watch"
	"hotpath/internal/platform/terminal"
)

func tailCommand(g *globals) *cobra.Command {
	var sources, types, names, users []string
	cmd := &cobra.Command{
		Use:   "tail",
		Short: "Follow events as they arrive",
		Long: "Print each stored event as a line of JSON on standard output, and each rejected one with its\n" +
			"reason on standard error. Filters may be repeated.",
		Example: "  hotpath tail --type track --name 'Signed Up' | jq .userId",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			client, err := g.dial()
			if err != nil {
				return err
			}
			query := url.Values{"source": sources, "type": types, "name": names, "user": users}
			stream, err := client.Open(cmd.Context(), http.MethodGet, "/api/ingest/tail?"+query.Encode(), nil)
			if err != nil {
				return err
			}
			defer stream.Close()
			fmt.Fprintln(cmd.ErrOrStderr(), "following events; Ctrl-C stops")
			if err := printEvents(stream, cmd.OutOrStdout(), cmd.ErrOrStderr()); cmd.Context().Err() == nil {
				return err
			}
			return nil
		},
	}
	cmd.Flags().StringArrayVar(&sources, "source", nil, "only events from this source")
	cmd.Flags().StringArrayVar(&types, "type", nil, "only events of this type")
	cmd.Flags().StringArrayVar(&names, "name", nil, "only tracks with this event name, and pages and screens with this name")
	cmd.Flags().StringArrayVar(&users, "user", nil, "only events with this userId or anonymousId")
	completeFlags(cmd, map[string]cobra.CompletionFunc{"source": g.fromIngest(sourceNames), "type": completeEventTypes})
	return cmd
}

func printEvents(stream io.Reader, stored, notes io.Writer) error {
	for decoder := jsontext.NewDecoder(bufio.NewReader(stream)); ; {
		var seen watch.Observation
		switch err := json.UnmarshalDecode(decoder, &seen); {
		case errors.Is(err, io.EOF):
			fmt.Fprintln(notes, "the server has stopped")
			return nil
		case err != nil:
			return fmt.Errorf("lost the server: %w", err)
		case seen.Rejected != nil:
			fmt.Fprintln(notes, terminal.Text(fmt.Sprintf("rejected from %s: %s: %s", seen.Rejected.SourceName, seen.Rejected.Reason, cmp.Or(seen.Rejected.Body, "(its body was not kept)"))))
		case seen.Skipped > 0:
			fmt.Fprintf(notes, "%d more were rejected; see the data folder's rejected/\n", seen.Skipped)
		default:
			fmt.Fprintln(stored, terminal.Text(string(seen.Event)))
		}
	}
}
