package erase

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"hotpath/internal/events/erase/erased"
	"hotpath/internal/events/event"
	"hotpath/internal/events/people"
	"hotpath/internal/events/spool"
)

// A Node is a data folder, reached through its server or, if none runs, directly.
type Node interface {
	// Apply merges changes into the list of erased ids, and waits a while for the sinks to heed it.
	Apply(ctx context.Context, changes *erased.List) (Applied, error)
	// Search reads on in the spool for a while.
	Search(ctx context.Context, search Search) (Found, error)
}

// Applied is the reply of POST /api/erased.
type Applied struct {
	// Sinks has those that the node delivers to, and Busy those of them that may still write erased events.
	Sinks []string `json:"sinks"`
	Busy  []string `json:"busy"`
	// Locations has each sink's URL without its secrets, by name. Only a running server knows them.
	Locations map[string]string `json:"locations,omitempty"`
	// RejectedFiles has the names in data_dir/rejected that the server writes to no more.
	RejectedFiles []string `json:"rejected_files"`
}

// A Search is the body of POST /api/erased/search.
type Search struct {
	// Selection says which events to count.
	Selection Selection `json:",embed"` //nolint:staticcheck // The linter does not know this option of the JSON package.
	// Linked has the ids whose links are wanted.
	Linked IDSet `json:"linked_ids"`
	// From is the number of the first record to read.
	From uint64 `json:"from"`
}

// Found is its answer. It covers records that the list hides already.
type Found struct {
	Events int64 `json:"events"`
	// Latest is the last receivedAt among them.
	Latest time.Time `json:"latest,omitzero"`
	Ahead  []Stamp   `json:"ahead"`
	Links  []Link    `json:"links"`
	// Next is where to go on. Done says that it was the spool's end.
	Next uint64 `json:"next"`
	Done bool   `json:"done"`
	// Damaged says that records could not be read. A server need not say so, since it keeps a copy of them.
	Damaged bool `json:"-"`
}

// A Link is the earliest [people.Sighting] with the same three ids.
type Link struct {
	User      string    `json:"userId"`
	Anonymous string    `json:"anonymousId,omitzero"`
	Previous  string    `json:"previousId,omitzero"`
	At        time.Time `json:"timestamp"`
}

const (
	// callTime is how long one call of a Node works or waits, which is well within an admin client's patience.
	callTime = 10 * time.Second
	// A call also ends once its links take maxLinkMemory, of which each has linkOverhead beside its ids.
	maxLinkMemory, linkOverhead = 32 << 20, 250
)

// links gathers those of one call.
type links struct {
	earliest map[Link]time.Time
	memory   int
}

func (l *links) add(line event.Line) {
	link := Link(people.SightingOf(line))
	at := link.At
	link.At = time.Time{}
	first, found := l.earliest[link]
	if !found {
		l.memory += linkOverhead + 2*(len(link.User)+len(link.Anonymous)+len(link.Previous))
	}
	if !found || at.Before(first) {
		l.earliest[link] = at
	}
}

func (l *links) all() []Link {
	all := make([]Link, 0, len(l.earliest))
	for link, at := range l.earliest {
		link.At = at
		all = append(all, link)
	}
	return all
}

// SearchSpool is [Node.Search] for the process that has the spool.
func SearchSpool(ctx context.Context, log spool.Readable, search Search) (Found, error) {
	const recordsBetweenChecks = 1024
	ctx, cancel := context.WithTimeout(ctx, callTime)
	defer cancel()
	head, _ := log.Head()
	reader := log.NewReader(spool.Position{Seq: search.From})
	defer reader.Close()

	var found Found
	var ahead stamps
	var receivedAt time.Time
	linked := links{earliest: map[Link]time.Time{}}
	wanted := search.Selection.at(func() time.Time { return receivedAt })
	for read := 1; linked.memory < maxLinkMemory && (read%recordsBetweenChecks != 0 || ctx.Err() == nil); read++ {
		entry, ok, err := reader.Next(head)
		if gap, isGap := errors.AsType[*spool.Gap](err); isGap {
			found.Damaged = found.Damaged || !gap.Expired
			continue
		}
		if err != nil {
			return Found{}, fmt.Errorf("cannot read the spool: %w", err)
		}
		if !ok {
			found.Done = true
			break
		}
		ids := event.Line(entry.Data).IDs()
		if search.Linked.links(ids) {
			linked.add(entry.Data)
		}
		receivedAt = time.UnixMilli(entry.Time).UTC()
		if wanted.Owns(ids) {
			found.Events++
			found.Latest = latest(found.Latest, receivedAt)
			ahead.notice(&search.Selection, ids, receivedAt)
		}
	}
	found.Links, found.Ahead = linked.all(), slices.Collect(maps.Keys(ahead.all))
	found.Next = reader.Position().Seq
	return found, nil
}

// searchSpool reads to the spool's end, and shows visit each answer.
func searchSpool(ctx context.Context, node Node, search Search, visit func(*Found)) error {
	for {
		found, err := node.Search(ctx, search)
		if err != nil {
			return err
		}
		visit(&found)
		if found.Done {
			return nil
		}
		search.From = found.Next
	}
}

func latest(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
