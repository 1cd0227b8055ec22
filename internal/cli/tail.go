package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"hotpath/internal/events/event"
	"hotpath/internal/events/watch"
	"hotpath/internal/platform/terminal"
	"hotpath/internal/serve/admin"
)

func tailCommand(g *globals) *cobra.Command {
	var sources, types, names, users []string
	cmd := &cobra.Command{
		Use:   "tail",
		Short: "Follow events as they arrive",
		Long: "Print each stored event as a line of JSON on standard output, and each rejected one with its\n" +
			"reason on standard error. Filters may be repeated. With peers, it follows every node.",
		Example: "  hotpath tail --type track --name 'Signed Up' | jq .userId",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			roster, err := g.findIngestNodes()
			if err != nil {
				return err
			}
			query := url.Values{"source": sources, "type": types, "name": names, "user": users}
			t := &tail{stored: cmd.OutOrStdout(), notes: cmd.ErrOrStderr()}
			if roster.IsFleet {
				return newFleetTail(t, query).follow(cmd.Context(), roster, g.findIngestNodes)
			}
			return t.follow(cmd.Context(), roster.Nodes[0].Client, query)
		},
	}
	cmd.Flags().StringArrayVar(&sources, "source", nil, "only events from this source")
	cmd.Flags().StringArrayVar(&types, "type", nil, "only events of this type")
	cmd.Flags().StringArrayVar(&names, "name", nil, "only tracks with this event name, and pages and screens with this name")
	cmd.Flags().StringArrayVar(&users, "user", nil, "only events with this userId or anonymousId")
	g.addLocalFlag(cmd)
	completeFlags(cmd, map[string]cobra.CompletionFunc{"source": g.fromIngest(sourceNames), "type": completeEventTypes})
	return cmd
}

const tailPath = "/api/ingest/tail?"

// A tail prints the streams of some nodes as one.
type tail struct {
	mu            sync.Mutex
	stored, notes io.Writer
	// shown is nil for a node by itself.
	shown *recentEvents
}

// follow is for a node by itself, and returns when ctx or its stream ends.
func (t *tail) follow(ctx context.Context, server *admin.Client, query url.Values) error {
	stream, err := server.Open(ctx, http.MethodGet, tailPath+query.Encode(), nil)
	if err != nil {
		return err
	}
	defer stream.Close()
	t.note("following events; Ctrl-C stops")
	switch err := t.read("", stream); {
	case ctx.Err() != nil: // That is how a tail is ended.
	case errors.Is(err, io.EOF):
		t.note("the server has stopped")
	default:
		return fmt.Errorf("lost the server: %w", err)
	}
	return nil
}

// read returns why the stream has ended.
func (t *tail) read(prefix string, stream io.Reader) error {
	for decoder := jsontext.NewDecoder(bufio.NewReader(stream)); ; {
		var seen watch.Observation
		if err := json.UnmarshalDecode(decoder, &seen); err != nil {
			return err
		}
		t.show(prefix, &seen)
	}
}

func (t *tail) show(prefix string, seen *watch.Observation) {
	switch {
	case seen.Rejected != nil:
		t.note(fmt.Sprintf("%srejected from %s: %s: %s", prefix, seen.Rejected.SourceName, seen.Rejected.Reason, cmp.Or(seen.Rejected.Body, "(its body was not kept)")))
	case seen.Skipped > 0:
		t.note(fmt.Sprintf("%s%d more were rejected; see the data folder's rejected/", prefix, seen.Skipped))
	case seen.Event != nil:
		t.mu.Lock()
		defer t.mu.Unlock()
		if t.shown == nil || t.shown.add(event.Line(seen.Event)) {
			fmt.Fprintln(t.stored, terminal.Text(string(seen.Event)))
		}
	}
}

func (t *tail) note(text string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	fmt.Fprintln(t.notes, terminal.Text(text))
}
