package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/maphash"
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
	"hotpath/internal/serve/fleet"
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
			t := &tail{stored: cmd.OutOrStdout(), notes: cmd.ErrOrStderr(), isFleet: roster.IsFleet}
			return t.follow(cmd.Context(), roster, "/api/ingest/tail?"+query.Encode())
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

// A tail prints the streams of some nodes as one.
type tail struct {
	isFleet bool

	mu            sync.Mutex
	stored, notes io.Writer
	shown         recentEvents
}

// follow returns when ctx or the last stream ends. Its error names each node of which events may be missing.
func (t *tail) follow(ctx context.Context, roster *fleet.Roster, path string) error {
	streams := fleet.Each(roster, func(node *fleet.Answer[fleet.Info]) (io.ReadCloser, error) {
		return node.Client.Open(ctx, http.MethodGet, path, nil)
	})
	failures, open := make([]error, len(streams)), 0
	for i, stream := range streams {
		if failures[i] = stream.Err(); failures[i] == nil {
			open++
		}
	}
	if open == 0 {
		return errors.Join(failures...)
	}
	if missing := errors.Join(failures...); missing != nil {
		fmt.Fprintln(t.notes, terminal.Lines(missing.Error()))
	}
	if t.isFleet {
		fmt.Fprintf(t.notes, "following events on %d of %d nodes; Ctrl-C stops\n", open, len(streams))
	} else {
		fmt.Fprintln(t.notes, "following events; Ctrl-C stops")
	}

	var reading sync.WaitGroup
	for i, stream := range streams {
		if stream.Error == nil {
			reading.Go(func() { failures[i] = t.read(ctx, &stream) })
		}
	}
	reading.Wait()
	return errors.Join(failures...)
}

func (t *tail) read(ctx context.Context, stream *fleet.Answer[io.ReadCloser]) error {
	defer stream.Reply.Close()
	prefix := about(&stream.Node)
	for decoder := jsontext.NewDecoder(bufio.NewReader(stream.Reply)); ; {
		var seen watch.Observation
		switch err := json.UnmarshalDecode(decoder, &seen); {
		case err == nil:
			t.show(prefix, &seen)
		case ctx.Err() != nil:
			return nil //nolint:nilerr // That is how a tail is ended.
		case t.isFleet: // The node may come back, or be upgraded, while the others go on.
			t.note(prefix + "it no longer answers, so its events are not shown from now on")
			return fmt.Errorf("%sit stopped answering", prefix)
		case errors.Is(err, io.EOF):
			t.note("the server has stopped")
			return nil
		default:
			return fmt.Errorf("lost the server: %w", err)
		}
	}
}

func (t *tail) show(prefix string, seen *watch.Observation) {
	switch {
	case seen.Rejected != nil:
		t.note(fmt.Sprintf("%srejected from %s: %s: %s", prefix, seen.Rejected.SourceName, seen.Rejected.Reason, cmp.Or(seen.Rejected.Body, "(its body was not kept)")))
	case seen.Skipped > 0:
		t.note(fmt.Sprintf("%s%d more were rejected; see the data folder's rejected/", prefix, seen.Skipped))
	default:
		t.mu.Lock()
		defer t.mu.Unlock()
		if !t.isFleet || t.shown.add(event.Line(seen.Event)) {
			fmt.Fprintln(t.stored, terminal.Text(string(seen.Event)))
		}
	}
}

func (t *tail) note(text string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	fmt.Fprintln(t.notes, terminal.Text(text))
}

// recentEvents keeps an event that passes an edge and then a loader from being shown twice.
type recentEvents struct {
	seed         maphash.Seed
	newer, older map[uint64]bool
}

// add reports whether the event is new among at least the last quarter of a million.
func (r *recentEvents) add(line event.Line) bool {
	const generation = 250_000
	if r.newer == nil {
		r.seed = maphash.MakeSeed()
	}
	if r.newer == nil || len(r.newer) == generation {
		r.newer, r.older = map[uint64]bool{}, r.newer
	}
	source, id := line.Identity()
	key := maphash.Comparable(r.seed, [2]string{string(source), string(id)})
	isNew := !r.newer[key] && !r.older[key]
	r.newer[key] = true
	return isNew
}
