package app

import (
	"context"
	"log/slog"
	"net/http"

	"github.com/prometheus/client_golang/prometheus"

	"hotpath/internal/events/node"
	"hotpath/internal/platform/health"
	"hotpath/internal/platform/reload"
	"hotpath/internal/platform/route"
)

// partKinds lists the parts in the order in which they are shown. They stop in reverse.
var partKinds = []*partKind{&ingestPart, &fetchPart, &livePart, &mountsPart, &carvePart}

// A partKind is what can be known of a part without starting it.
type partKind struct {
	name    string
	enabled func(c *Config, mounts []route.Mount) bool
	// start's ctx covers only the start.
	start func(ctx context.Context, env *environment) (*part, error)

	// routes lists what the part would serve on the main listener, without handlers. It may be nil.
	routes func(c *Config) []route.Route
	// probes are for `check --connect`. It may be nil.
	probes func(c *Config) []Probe
}

func (c *Config) enabledParts(mounts []route.Mount) (enabled []*partKind) {
	for _, kind := range partKinds {
		if kind.enabled(c, mounts) {
			enabled = append(enabled, kind)
		}
	}
	return enabled
}

// An environment is what a part starts with. The registry and the admin routes are the part's own,
// so they come and go with it.
type environment struct {
	// config has the settings at the part's start.
	config *Config
	// current gives the settings in force.
	current  func() *Config
	mounts   []route.Mount // a team's own handlers
	log      *slog.Logger
	registry *prometheus.Registry
	admin    *http.ServeMux
	// local answers as the main listener does. It works once requests can arrive.
	local http.Handler
}

// A part is ingest, fetch, live, carve or the mounted handlers, running. Only prepare is required.
type part struct {
	routes []route.Route
	// routesUnder gives the routes that depend on the settings.
	routesUnder func(c *Config) []route.Route
	mounts      []route.Mount
	// catchAll gets every request of a listener of the part's own.
	catchAll *route.Mount
	// node is set for the part that has the data folder.
	node *node.Node

	// describe gives the part's lines of the start-up message, from the URL that it is served at.
	describe func(url string) []string
	// ready says why the part cannot do its job now.
	ready func() error
	// assess says what is wrong with the part.
	assess func(*health.Assessment)
	// prepare readies valid settings, in which the part is still on, for a reload.
	prepare func(ctx context.Context, change *reload.Change, next *Config) error
	// drain is called as the listeners close, to end requests that would not end by themselves.
	drain func(c *Config)
	// stop is called once no request is left, and returns soon after ctx ends.
	stop func(ctx context.Context) error

	kind *partKind
	env  *environment
}

func (a *App) startPart(ctx context.Context, kind *partKind, c *Config) (*part, error) {
	env := &environment{
		config: c, mounts: a.mounts, log: a.log, registry: prometheus.NewRegistry(), admin: http.NewServeMux(),
		current: func() *Config { return a.state.Load().config },
		local:   http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { a.main.ServeHTTP(w, r) }),
	}
	p, err := kind.start(ctx, env)
	if err != nil {
		return nil, err
	}
	p.kind, p.env = kind, env
	return p, nil
}

// A state is the settings in force and the parts that run. A reload replaces it whole.
type state struct {
	config *Config
	parts  map[*partKind]*part
}

// ordered lists the parts in the order of partKinds.
func (s *state) ordered() (parts []*part) {
	for _, kind := range partKinds {
		if p := s.parts[kind]; p != nil {
			parts = append(parts, p)
		}
	}
	return parts
}
