package live

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"net/url"
	"strconv"
	"strings"
	"sync/atomic"

	"hotpath/internal/platform/route"
)

var (
	heartbeat  = []byte(":\n\n")
	staleEvent = []byte("event: status\ndata: {\"stale\":true}\n\n")
	freshEvent = []byte("event: status\ndata: {\"stale\":false}\n\n")
)

// A viewer is one client's stream. It keeps no queue, only what the client has: whenever the client
// can take more, it is brought straight to the newest state.
type viewer struct {
	part     *Live
	document *document
	patches  bool
	wake     func() // nil until it has joined
	cut      func()
	seat     int // in the audience

	has   string // the id of the client's version
	stale bool   // as the client was last told
	beats uint32
	// sending is what the client has yet to take all of. The document reads it, and clears it to cut.
	sending atomic.Pointer[message]
}

func (l *Live) stream(d *document) route.Handler {
	return func(w *route.Reply, r *route.Request) {
		w.Add("Content-Type", "text/event-stream")
		w.Add("Cache-Control", "no-store, no-transform")
		w.Add("X-Accel-Buffering", "no") // for nginx
		if l.viewers.Add(1) > int64(l.config.MaxViewers) {
			l.viewers.Add(-1)
			d.metrics.refused.Inc()
			w.Body = l.comeBack("full") // With a 200: after any other status EventSource never returns.
			return
		}
		query, _ := url.ParseQuery(r.Query) // It returns the pairs that it can read.
		patches, _ := strconv.ParseBool(query.Get("patch"))
		// The header is the newer of the two, as EventSource reconnects to the URL that it began with.
		has := cmp.Or(r.Header("Last-Event-ID"), query.Get("last_event_id"))
		if len(has) != idLength {
			has = ""
		}
		// The clone lets go of the request's head.
		w.Stream = &viewer{part: l, document: d, patches: patches, has: strings.Clone(has), beats: d.audience.beats.Load()}
		// A server that dies cannot say when to come back, so it says so now.
		w.Body = fmt.Appendf(nil, "retry: %d\nheartbeat: %d\n\n", l.scatter(), l.config.Heartbeat.Milliseconds())
	}
}

// scatter picks the milliseconds after which one client should return.
func (l *Live) scatter() int64 {
	within := l.config.ReconnectWithin
	return (within/10 + rand.N(within-within/10)).Milliseconds()
}

func (l *Live) comeBack(reason string) []byte {
	return fmt.Appendf(nil, "retry: %d\nevent: reconnect\ndata: {\"reason\":%q}\n\n", l.scatter(), reason)
}

func (v *viewer) Start(wake, cut func()) {
	v.wake, v.cut = wake, cut
	v.document.audience.join(v)
}

func (v *viewer) Next() []byte {
	beats := v.document.audience.beats.Load()
	event := v.news()
	if event == nil && beats != v.beats {
		event = heartbeat
	}
	v.beats = beats
	return event
}

func (v *viewer) news() []byte {
	d := v.document
	s := d.state.Load()
	if newest := s.version; newest != nil && newest.id != v.has {
		event, count := newest.snapshot, d.metrics.snapshots
		if v.patches && newest.patch != nil && newest.base == v.has {
			event, count = newest.patch, d.metrics.patches
		}
		v.has = newest.id
		v.sending.Store(event)
		count.add(len(event.text))
		return event.text
	}
	v.sending.Store(nil)
	if s.stale() == v.stale {
		return nil
	}
	if v.stale = s.stale(); v.stale {
		return staleEvent
	}
	return freshEvent
}

func (v *viewer) Farewell() []byte { return v.part.comeBack("shutdown") }

func (v *viewer) Close() {
	if v.wake != nil {
		v.document.audience.leave(v)
	}
	v.part.viewers.Add(-1)
}
