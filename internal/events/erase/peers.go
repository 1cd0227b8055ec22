package erase

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"hotpath/internal/events/erase/erased"
	"hotpath/internal/events/people"
)

// A Peer is another running node that an erasure covers. It gets the list, says which links between ids
// its places have, and clears them once the subjects are known from all nodes together.
type Peer struct {
	Name string
	// Err says why the peer cannot be asked, if it cannot.
	Err error
	API AdminAPI
}

// AdminAPI is that of a peer.
type AdminAPI interface {
	Call(ctx context.Context, method, path string, in, out any) error
	Open(ctx context.Context, method, path string, in any) (io.ReadCloser, error)
}

// A peer is a Peer during one command. After its first error it is asked no more.
type peer struct {
	Peer
	layout Layout
	// skip names its sinks that another node searches.
	skip []string
	// troubles has what its places have said while they were searched for links.
	troubles []*Report
	// report has what concerns the peer as a whole.
	report *Report
}

// eachPeer asks all at once.
func eachPeer(peers []*peer, ask func(*peer) error) {
	var asking sync.WaitGroup
	for _, p := range peers {
		if p.Err == nil {
			asking.Go(func() { p.Err = ask(p) })
		}
	}
	asking.Wait()
}

// meetPeers merges their lists into ours, and gives each shared sink to one node.
func (o *Options) meetPeers(ctx context.Context, ours *erased.Store) (peers []*peer) {
	if len(o.Peers) == 0 {
		return nil
	}
	for _, given := range o.Peers {
		peers = append(peers, &peer{Peer: given, report: &Report{Kind: "node", Name: given.Name, Status: Clean}})
	}
	eachPeer(peers, func(p *peer) error {
		if err := p.API.Call(ctx, http.MethodGet, "/api/erased/layout", nil, &p.layout); err != nil {
			return err
		}
		theirs, err := erased.Decode(bytes.NewReader(p.layout.List))
		if err != nil {
			return err
		}
		p.layout.List = nil
		return ours.Merge(theirs)
	})

	own, taken := o.layout(), map[string]bool{}
	for _, key := range own.Shared {
		taken[key] = true
	}
	for _, p := range peers {
		if p.Err != nil {
			continue
		}
		if slices.ContainsFunc(p.layout.IntakeForms, func(form string) bool { return !slices.Contains(o.Forms(probeID), form) }) {
			p.report.fail(errors.New("it hashes ids under a hash_key that these settings lack; run this on a node that has the key"))
		}
		for name, key := range p.layout.Shared {
			if taken[key] {
				p.skip = append(p.skip, name)
			}
		}
		for _, key := range p.layout.Shared {
			taken[key] = true
		}
	}
	return peers
}

// Apply is that of [Node].
func (p *peer) Apply(ctx context.Context, list *erased.List) (applied Applied, err error) {
	err = p.API.Call(ctx, http.MethodPost, "/api/erased", jsontext.Value(list.Marshal()), &applied)
	return applied, err
}

// givePeers sends the whole list, since a peer may have missed earlier erasures.
func (o *Options) givePeers(ctx context.Context, peers []*peer, list *erased.List) {
	eachPeer(peers, func(p *peer) error {
		applied, err := o.apply(ctx, p.Apply, list)
		if len(applied.Busy) > 0 {
			p.report.fail(fmt.Errorf("after %v its sinks %q were still writing batches from before", o.Wait, applied.Busy))
		}
		return err
	})
}

// silence is how long a peer at work may say nothing.
const silence = 6 * heartbeat

// do has the peer carry out a task, however long that takes.
func (p *peer) do(ctx context.Context, e *erasure, task Task) (*Outcome, error) {
	task.Skip, task.DryRun, task.WaitSeconds = p.skip, e.DryRun, e.Wait.Seconds()
	for _, user := range e.given.Users {
		task.Given = append(task.Given, e.Forms(user)...)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := p.API.Open(ctx, http.MethodPost, "/api/erased/task", task)
	if err != nil {
		return nil, err
	}
	defer stream.Close()
	watchdog := time.AfterFunc(silence, cancel)
	defer watchdog.Stop()
	for decoder := jsontext.NewDecoder(stream); ; watchdog.Reset(silence) {
		var progress Progress
		switch err := json.UnmarshalDecode(decoder, &progress); {
		case err != nil:
			return nil, fmt.Errorf("it stopped answering: %w", err)
		case progress.Error != "":
			return nil, errors.New(progress.Error)
		case progress.Outcome != nil:
			return progress.Outcome, nil
		case progress.Waiting != "":
			e.Waiting(progress.Waiting + ", on " + p.Name)
		}
	}
}

// peersSightings is that of [people.Source] for all peers. visit is called for one at a time.
func (e *erasure) peersSightings(ctx context.Context, ids []string, visit func(*peer, people.Sighting)) {
	var mu sync.Mutex
	eachPeer(e.lists.peers, func(p *peer) error {
		outcome, err := p.do(ctx, e, Task{Find: ids})
		if err != nil {
			return err
		}
		p.troubles = append(p.troubles, outcome.Places...)
		mu.Lock()
		defer mu.Unlock()
		for _, link := range outcome.Links {
			visit(p, people.Sighting(link))
		}
		return nil
	})
}

// clearPeers is called with no lock or lease held, and goes through the peers one by one. A folder may be
// shared between nodes, and nothing tells whether it is.
func (e *erasure) clearPeers(ctx context.Context, c chosen) (places []*Report) {
	c = c.inAllForms(e.Forms)
	for _, p := range e.lists.peers {
		if p.Err != nil {
			continue
		}
		var outcome *Outcome
		if outcome, p.Err = p.do(ctx, e, Task{Clear: &c, Users: e.users}); p.Err != nil {
			continue
		}
		e.ahead.add(outcome.Ahead...)
		for _, place := range outcome.Places {
			place.Node, place.Statement = p.Name, outcome.Statements[place.Name]
			p.addTroubles(place)
		}
		places = append(places, outcome.Places...)
	}
	return places
}

func (p *peer) addTroubles(place *Report) {
	for _, earlier := range p.troubles {
		if earlier.Kind != place.Kind || earlier.Name != place.Name {
			continue
		}
		for _, cause := range earlier.Errors {
			place.fail(errors.New(cause))
		}
		for _, remark := range earlier.NotReached {
			place.cannotReach("%s", remark)
		}
	}
}

// failure is nil for a peer that has done all that it was asked.
func (p *peer) failure() error {
	if p.Err != nil {
		p.report.fail(p.Err)
	}
	if p.report.Status != Failed {
		return nil
	}
	return fmt.Errorf("node %s: %s", p.Name, strings.Join(p.report.Errors, "; "))
}

func peersFailures(peers []*peer) (err error) {
	for _, p := range peers {
		err = errors.Join(err, p.failure())
	}
	return err
}

// reportPeers makes one receipt of this node's places and those of the peers.
func (e *erasure) reportPeers(theirs []*Report) {
	r := &e.receipt
	if e.Name == "" {
		return
	}
	for _, place := range r.Places {
		place.Node = e.Name
	}
	r.Nodes, r.Places = []string{e.Name}, append(r.Places, theirs...)
	e.vouchFor(e.Name, e.layout().SpoolID)
	for _, p := range e.lists.peers {
		r.Nodes = append(r.Nodes, p.Name)
		if p.failure() != nil {
			r.Places = append(r.Places, p.report)
		}
		if p.Err == nil {
			e.vouchFor(p.Name, p.layout.SpoolID)
		}
	}
}

// vouchFor takes a node that was searched off the other writers, as archives and databases name them.
func (e *erasure) vouchFor(name, spoolID string) {
	host, _, _ := net.SplitHostPort(name)
	for _, place := range e.receipt.Places {
		place.OtherWriters = slices.DeleteFunc(place.OtherWriters, func(writer string) bool {
			return strings.HasPrefix(writer, "the node "+spoolID+",") || writer == "the host "+host
		})
	}
}
