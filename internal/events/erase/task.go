package erase

import (
	"context"
	"errors"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"hotpath/internal/events/erase/erased"
	"hotpath/internal/events/people"
	"hotpath/internal/events/sink/archive"
	"hotpath/internal/events/spool"
	"hotpath/internal/platform/config"
	"hotpath/internal/platform/disk"
	"hotpath/internal/platform/route"
)

// A Layout is the reply of GET /api/erased/layout: what another node must know to have this one erase.
type Layout struct {
	SpoolID string `json:"spool_id"`
	// Shared has, by name, a key for each sink that is not a folder. Two sinks with one key are the same place.
	Shared map[string]string `json:"shared"`
	// IntakeForms are what the privacy rules may make of one made-up id before the spool.
	IntakeForms []string `json:"intake_forms"`
	// List is that of the erased ids.
	List jsontext.Value `json:"list"`
}

const probeID = "hotpath-probe"

// onThisMachine finds an address that leads elsewhere from each machine.
var onThisMachine = regexp.MustCompile(`(?i)localhost|\b127\.|::1\]|:///|@/`)

// layout leaves out the list.
func (o *Options) layout() Layout {
	l := Layout{Shared: map[string]string{}, IntakeForms: o.IntakeForms(probeID)}
	l.SpoolID, _ = spool.ReadID(disk.OS, o.SpoolDir) // Without a spool it has written nothing.
	for i := range o.Sinks {
		sink := &o.Sinks[i]
		if sink.BackEnd.Traits().Local {
			continue
		}
		var host string
		if place, _ := archive.PlaceOf(sink.BackEnd, sink.URL); onThisMachine.MatchString(string(sink.URL + " " + place.AWS.Endpoint)) {
			host, _ = os.Hostname()
		}
		asItIs := strings.NewReplacer()
		l.Shared[sink.Name] = config.Digest(sink, asItIs) + config.Digest(append(o.Forms(probeID), host), asItIs)
	}
	return l
}

// A Task is the body of POST /api/erased/task: one step of an erasure that another node's command leads.
// That node gives each id in all the forms that it knows, and this one adds its own.
type Task struct {
	// Find asks for the links of these ids, and Clear for the deletion of events. It has one of the two.
	Find  []string `json:"find,omitempty"`
	Clear *chosen  `json:"clear,omitzero"`
	// Given are the userIds that the command was given, and Users those that destinations are asked to delete.
	Given []string `json:"given,omitempty"`
	Users []string `json:"users,omitempty"`
	// Skip names the sinks to leave out.
	Skip        []string `json:"skip,omitempty"`
	DryRun      bool     `json:"dry_run"`
	WaitSeconds float64  `json:"wait_seconds"`
}

// Progress is a line of the reply. The last has an Outcome or an Error, and an empty one shows that work goes on.
type Progress struct {
	Waiting string   `json:"waiting,omitzero"`
	Outcome *Outcome `json:"outcome,omitzero"`
	Error   string   `json:"error,omitzero"`
}

const heartbeat = 5 * time.Second

// An Outcome is that of a Task.
type Outcome struct {
	Links  []Link    `json:"links,omitempty"`
	Places []*Report `json:"places"`
	// Statements has each sink's [Report.Statement].
	Statements map[string]string `json:"statements,omitempty"`
	Ahead      []Stamp           `json:"ahead,omitempty"`
}

// RegisterPeer adds the admin API by which another node has this one erase. current has the settings in
// force, and says whether they have peers or a token. With neither, any local process could delete events.
func (s *Server) RegisterPeer(admin *http.ServeMux, current func() (o Options, mayBePeer bool)) {
	asPeer := func(serve func(http.ResponseWriter, *http.Request, Options)) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			o, mayBePeer := current()
			if !mayBePeer {
				route.Errorf(http.StatusForbidden, "no_peers", "this node has neither peers nor admin_token, so it erases for no other").Send(w)
				return
			}
			o.Node = s
			serve(w, r, o)
		}
	}
	admin.HandleFunc("GET /api/erased/layout", asPeer(s.serveLayout))
	admin.HandleFunc("POST /api/erased/task", asPeer(serveTask))
}

func (s *Server) serveLayout(w http.ResponseWriter, _ *http.Request, o Options) {
	layout := o.layout()
	layout.List = s.List.List().Marshal()
	route.SendJSON(w, layout)
}

func serveTask(w http.ResponseWriter, r *http.Request, o Options) {
	var task Task
	route.SetBodyLimit(w, r, erased.MaxSize)
	if err := json.UnmarshalRead(r.Body, &task, json.RejectUnknownMembers(true)); err != nil {
		route.Errorf(http.StatusBadRequest, "invalid_body", "the body must be a task of this version's `hotpath erase`: %v", err).Send(w)
		return
	}
	w.Header().Set("Content-Type", "application/x-ndjson")
	var mu sync.Mutex
	send := func(p Progress) { // If the client has gone, the request's context ends the task.
		mu.Lock()
		defer mu.Unlock()
		_, _ = w.Write(append(route.Marshal(p), '\n'))
		_ = http.NewResponseController(w).Flush()
	}
	o.DryRun, o.Wait, o.skip = task.DryRun, time.Duration(task.WaitSeconds*float64(time.Second)), task.Skip
	o.Waiting = func(what string) { send(Progress{Waiting: what}) }

	last := make(chan Progress)
	go func() {
		outcome, err := task.run(r.Context(), o)
		if err != nil {
			last <- Progress{Error: err.Error()}
		} else {
			last <- Progress{Outcome: outcome}
		}
	}()
	for {
		send(Progress{})
		select {
		case p := <-last:
			send(p)
			return
		case <-time.After(heartbeat):
		}
	}
}

func (t *Task) run(ctx context.Context, o Options) (*Outcome, error) {
	// While links are sought, the leading node holds its own lock and leases, which may be these.
	o.onlyReads = t.Clear == nil
	e, err := o.begin(ctx, IDs{Users: t.Given})
	if err != nil {
		return nil, err
	}
	defer e.end()
	if err := e.enter(ctx, func(*erased.Change) {}); err != nil {
		return nil, err
	}

	outcome := &Outcome{Statements: map[string]string{}}
	if t.Clear == nil {
		err = newFinder(e).Sightings(ctx, t.Find, func(s people.Sighting) { outcome.Links = append(outcome.Links, Link(s)) })
	} else {
		e.users = t.Users
		e.clear(ctx, *t.Clear)
	}
	e.leave()
	if err := errors.Join(err, ctx.Err()); err != nil {
		return nil, err
	}
	e.reportCopies()
	e.reportNode()
	outcome.Places = e.receipt.Places
	for _, place := range outcome.Places {
		if place.Statement != "" {
			outcome.Statements[place.Name] = place.Statement
		}
	}
	for stamp := range e.ahead.all {
		outcome.Ahead = append(outcome.Ahead, stamp)
	}
	return outcome, nil
}

// skips reports whether another node searches the sink.
func (o *Options) skips(sink string) bool { return slices.Contains(o.skip, sink) }
