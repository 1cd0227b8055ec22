package actions

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"hotpath/internal/events/sink"
	"hotpath/internal/platform/config"
	"hotpath/internal/platform/route"
)

const (
	// startPatience is for loading a destination, from a disk that may be cold.
	startPatience = time.Minute
	// hangGrace is how long a child has to say by itself that a call is over the timeout.
	hangGrace = 5 * time.Second
)

// A summary is what a child says of its destination and settings.
type summary struct {
	// Title is the destination's name in Segment.
	Title    string    `json:"title"`
	Mistakes []mistake `json:"mistakes"`
	// Passwords names the settings that the destination calls secret.
	Passwords []string `json:"passwords"`
	OAuth     string   `json:"oauth"`
	// Tests and Erases say whether it can test its login, and delete a user.
	Tests         bool `json:"tests"`
	Erases        bool `json:"erases"`
	Subscriptions []struct {
		Action string `json:"action"`
		// BatchEvents is 0 for an action that takes one event at a time.
		BatchEvents int `json:"batchEvents"`
		BatchBytes  int `json:"batchBytes"`
	} `json:"subscriptions"`
}

type mistake struct {
	// Path has keys and indexes, below the sink.
	Path    []any  `json:"path"`
	Message string `json:"message"`
}

func (m *mistake) place(at config.Place) config.Place {
	for _, step := range m.Path {
		if index, isIndex := step.(float64); isIndex {
			at = at.Index(int(index))
		} else {
			at = at.Key(step.(string))
		}
	}
	return at
}

// A verdict is how a call of a destination's code has ended. If neither reason is set, it went through
// for every event that Each says nothing against.
type verdict struct {
	Outage       string `json:"outage"`
	Unauthorized bool   `json:"unauthorized"`
	RetryAfter   string `json:"retryAfter"`
	// Refusal is for one of the events at least.
	Refusal string `json:"refusal"`
	Each    []struct {
		Outage  string `json:"outage"`
		Refusal string `json:"refusal"`
	} `json:"each"`

	Requests int                `json:"requests"`
	Shown    []sink.HTTPRequest `json:"shown"`
	Tokens   tokens             `json:"tokens"`
}

// A host keeps a child that has the sink's settings. It starts one when it is needed, and again after a crash.
type host struct {
	config *Config
	// preview keeps the child off the network.
	preview bool

	mu     sync.Mutex
	child  *child
	closed bool
}

func newHost(c *Config, preview bool) *host { return &host{config: c, preview: preview} }

func (h *host) running(ctx context.Context) (*child, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.closed {
		return nil, errors.New("the sink is closed")
	}
	if h.child != nil && !h.child.hasEnded() {
		return h.child, nil
	}
	started, now, err := h.start(ctx)
	if err == nil && (len(now.Mistakes) > 0 || len(now.Subscriptions) != len(h.config.summary.Subscriptions)) {
		started.stop("was stopped")
		return nil, errors.New("the package has changed, and no longer fits the sink's settings; run `hotpath reload`")
	}
	return started, err
}

// start's error is never a crash, since no event is at fault.
func (h *host) start(ctx context.Context) (_ *child, s summary, err error) {
	h.child, err = startChild()
	if err != nil {
		return nil, s, err
	}
	if err := h.child.call(ctx, startPatience, "start", h.startInput(), &s); err != nil {
		h.child.stop("did not start")
		return nil, s, errors.New(h.config.secrets().Hide(err.Error()))
	}
	return h.child, s, nil
}

func (h *host) startInput() []byte {
	c := h.config
	env := map[string]string{}
	for name, value := range c.Env {
		env[name] = string(value)
	}
	input := map[string]any{
		"package": c.packageDir, "name": c.name, "env": env, "endpoint": string(c.Endpoint), "preview": h.preview, "timeout": c.Wait.Timeout.Milliseconds(),
		"settings": objectOf(c.Settings), "client": map[string]string{"client_id": string(c.OAuth.ClientID), "client_secret": string(c.OAuth.ClientSecret)},
	}
	if c.Subscriptions != nil {
		subscriptions := []any{}
		for _, s := range c.Subscriptions {
			subscriptions = append(subscriptions, map[string]any{"action": s.Action, "subscribe": s.Subscribe, "mapping": objectOf(s.Mapping)})
		}
		input["subscriptions"] = subscriptions
	}
	return route.Marshal(input)
}

func objectOf(setting config.JSON) jsontext.Value {
	if setting == "" {
		return jsontext.Value("{}")
	}
	return jsontext.Value(setting)
}

// call sends the members, which are JSON with a comma behind each, and the events as they are.
func (h *host) call(ctx context.Context, name, members string, events []sink.Record, output any) error {
	running, err := h.running(ctx)
	if err != nil {
		return err
	}
	input := []byte("{" + members + `"events":[`)
	for i, e := range events {
		if i > 0 {
			input = append(input, ',')
		}
		input = append(input, e.Line...)
	}
	return running.call(ctx, h.config.Wait.Timeout+hangGrace, name, append(input, "]}"...), output)
}

func (h *host) close() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.closed = true
	if h.child != nil {
		h.child.stop("was stopped")
	}
}
