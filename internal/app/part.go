package app

import (
	"context"
	"log/slog"
	"net/http"

	"github.com/prometheus/client_golang/prometheus"

	"hotpath/internal/platform/route"
	"hotpath/internal/serve/server"
)

// starters lists the parts in the order in which they start. They stop in reverse.
var starters = []starter{startIngest, startFetch, startLive, startMounts, startCarve}

// A starter returns nil for a part that is not configured. Its ctx covers only the start.
type starter func(ctx context.Context, env *environment) (*part, error)

// An environment is what a part starts with.
type environment struct {
	config   *Config
	mounts   []route.Mount // a team's own handlers
	log      *slog.Logger
	registry *prometheus.Registry
	admin    *http.ServeMux
	// local answers as the main listener does. It works once requests can arrive.
	local http.Handler
}

// A part is ingest, fetch, live, carve or the mounted handlers, running. All but name is optional.
type part struct {
	name   string
	routes []route.Route
	mounts []route.Mount
	// listener asks for a listener of the part's own. It sets Address and CatchAll.
	listener *server.Options

	// describe gives the part's lines of the start-up message, from the URL that it is served at.
	describe func(url string) []string
	// ready says why the part cannot do its job now.
	ready func() error
	// reload applies new, valid settings on SIGHUP.
	reload func(*Config) error
	// drain is called as the listeners close, to end requests that would not end by themselves.
	drain func()
	// stop is called once no request is left, and returns soon after ctx ends.
	stop func(ctx context.Context) error

	url string // set once the listeners are bound
}
