package live

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"hotpath/internal/platform/route"
)

// maxNames is how many documents one request may ask for.
const maxNames = 500

// A wish is a document that a viewer asks for, and the id of the version that it has.
type wish struct{ name, has string }

// streamOne answers GET /v1/live/{name}/events.
func (l *Live) streamOne(w *route.Reply, r *route.Request, name string) {
	query, _ := url.ParseQuery(r.Query) // It returns the pairs that it can read.
	c := credentialsOf(r)
	// The header is the newer of the two, as EventSource reconnects to the URL that it began with.
	has := cmp.Or(r.Header("Last-Event-ID"), query.Get("last_event_id"))
	e, _ := l.catalog.settings.Load().match(name)
	if e != nil && e.pattern != nil {
		// Only a read can tell whether the answer is 404. One who has a version needs the event instead.
		_, refusal := l.awaitVersion(name, c)
		if refusal != nil && refusal.Code == "unknown_document" && has == "" {
			refuse(w, refusal)
			return
		}
	}
	l.stream(w, l.newViewer(query, c), []wish{{name, has}})
}

// streamMany answers GET /v1/live-events. It waits for no read.
func (l *Live) streamMany(w *route.Reply, r *route.Request) {
	query, _ := url.ParseQuery(r.Query)
	items := query["name"]
	if refusal := checkNameCount(items); refusal != nil {
		refuse(w, refusal)
		return
	}
	// When EventSource reconnects, the ids in the URL that it began with are out of date.
	isRepeat := r.Header("Last-Event-ID") != ""
	wishes := make([]wish, 0, len(items))
	seen := map[string]bool{}
	for _, item := range items {
		name, has, _ := strings.Cut(item, ":")
		if isRepeat {
			has = ""
		}
		if !seen[name] {
			seen[name] = true
			wishes = append(wishes, wish{name, has})
		}
	}
	v := l.newViewer(query, credentialsOf(r))
	v.isMultiplexed = true
	l.stream(w, v, wishes)
}

func (l *Live) newViewer(query url.Values, c *credentials) *viewer {
	patches, _ := strconv.ParseBool(query.Get("patch"))
	return &viewer{part: l, patches: patches, credentials: c, heartbeat: l.audience.heartbeat.Load()}
}

// stream subscribes v to each document that it may see, and tells it of the others. If it may see
// none, the request is refused.
func (l *Live) stream(w *route.Reply, v *viewer, wishes []wish) {
	current := l.catalog.settings.Load()
	if !l.audience.join(v, current.MaxViewers) {
		if e, _ := current.match(wishes[0].name); e != nil {
			e.metrics.refused.Inc()
		}
		sendEvents(w, l.comeBack("full")) // With a 200: after any other status EventSource never returns.
		return
	}

	// A server that dies cannot say when to come back, so it says so now.
	greeting := fmt.Appendf(nil, "retry: %d\nheartbeat: %d\n\n", scatter(current.ReconnectWithin), v.heartbeat)
	var firstRefusal *route.Error
	v.subscriptions = make([]subscription, len(wishes))
	for i, wanted := range wishes {
		refusal := v.subscribe(&v.subscriptions[i], wanted)
		if refusal != nil {
			firstRefusal = cmp.Or(firstRefusal, refusal)
			greeting = v.appendRefusal(greeting, wanted.name, refusal)
		}
	}
	switch {
	case v.subscribed > 0:
		v.credentials.verified = nil // Only a reload would need it.
		sendEvents(w, greeting)
		w.Stream = v
	case firstRefusal.Status == http.StatusServiceUnavailable:
		v.Close()
		sendEvents(w, l.comeBack("full"))
	default:
		v.Close()
		refuse(w, firstRefusal)
	}
}

func sendEvents(w *route.Reply, events []byte) {
	w.Add("Content-Type", "text/event-stream")
	w.Add("Cache-Control", "no-store, no-transform")
	w.Add("X-Accel-Buffering", "no") // for nginx
	w.Body = events
}

// scatter picks the milliseconds after which one client should return.
func scatter(within time.Duration) int64 {
	return (within/10 + rand.N(within-within/10)).Milliseconds()
}

func (l *Live) comeBack(reason string) []byte {
	within := l.catalog.settings.Load().ReconnectWithin
	if reason == "expired" {
		within = min(within, time.Second) // Tokens end at scattered times as it is.
	}
	return fmt.Appendf(nil, "retry: %d\nevent: reconnect\ndata: {\"reason\":%q}\n\n", scatter(within), reason)
}
