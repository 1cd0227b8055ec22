// Package app turns the settings into running parts, and starts, reloads, upgrades and stops them.
package app

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"

	"hotpath/internal/platform/health"
	"hotpath/internal/platform/route"
	"hotpath/internal/platform/tracing"
	"hotpath/internal/serve/admin"
	"hotpath/internal/serve/fleet"
	"hotpath/internal/serve/server"
	"hotpath/internal/serve/upgrade"
)

// An App is a running Hotpath.
type App struct {
	mounts   []route.Mount // a team's own handlers
	log      *slog.Logger
	logLevel slog.LevelVar
	registry *prometheus.Registry
	started  time.Time
	version  string
	monitor  *health.Monitor
	// lastRun is how the process before this one left data_dir.
	lastRun lastRun
	// strays counts the requests with events that came while ingest is off.
	strays atomic.Int64
	// certificateMetrics are apart from the rest so that the monitor can read them cheaply.
	certificateMetrics, adminCertificateMetrics *prometheus.Registry

	state    atomic.Pointer[state]
	draining atomic.Bool
	// changing is held during a reload or an upgrade, and as a stop begins.
	changing sync.Mutex
	stopping bool
	reloads  *attempts
	upgrades *attempts

	listeners   *upgrade.Listeners
	servers     map[string]*server.Server // by the setting that has the address
	main        *server.Server
	httpMetrics *server.Metrics
	admin       *admin.Server
	fleet       atomic.Pointer[fleet.Fleet]
	// cleanups run in reverse once the listeners have closed.
	cleanups []func()
	// background has the work that a stop waits for last.
	background  sync.WaitGroup
	stopTracing func(context.Context)
	// predecessor is the process that started this one in an upgrade, or nil.
	predecessor *upgrade.Predecessor
}

// Options are what an App has besides its settings.
type Options struct {
	Mounts []route.Mount
	Logs   io.Writer
	// Version is that of the binary.
	Version string
	// Predecessor is set if this process was started by an upgrade.
	Predecessor *upgrade.Predecessor
}

// Start starts the configured parts and binds the listeners.
func Start(ctx context.Context, c *Config, o Options) (*App, error) {
	a := &App{
		mounts: o.Mounts, registry: prometheus.NewRegistry(), predecessor: o.Predecessor,
		listeners: o.Predecessor.Listeners(), servers: map[string]*server.Server{},
		started: time.Now(), version: o.Version, certificateMetrics: prometheus.NewRegistry(), adminCertificateMetrics: prometheus.NewRegistry(),
	}
	a.logLevel.Set(c.LogLevel)
	a.log = newLogger(o.Logs, c.LogFormat, &a.logLevel)
	a.registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	a.httpMetrics = server.NewMetrics(a.registry)
	a.reloads = newAttempts(a.registry, "reload")
	a.upgrades = newAttempts(a.registry, "upgrade")
	a.state.Store(&state{config: c, parts: map[*partKind]*part{}})

	a.stopTracing, _ = tracing.Enable(ctx, a.log) // Its error is among the warnings, since no collector is worth an outage.

	if err := a.start(ctx, c); err != nil {
		now, cancel := context.WithCancel(ctx)
		cancel()
		_ = a.stop(now, now)
		return nil, err
	}
	return a, nil
}

func (a *App) start(ctx context.Context, c *Config) error {
	warnings, err := c.CheckRouting(a.mounts)
	if err != nil {
		return err
	}
	a.lastRun.hasRun = exists(c.DataDir)
	// Parts come before listeners: ingest may wait for the last process to leave the data folder,
	// and that process still has the ports. Ingest comes last of them, so that in an upgrade events
	// wait for no other part.
	for _, kind := range slices.Backward(c.enabledParts(a.mounts)) {
		if kind == &ingestPart {
			if err := a.askForDataFolder(c); err != nil {
				return err
			}
		}
		p, err := a.startPart(ctx, kind, c)
		if err != nil {
			return err
		}
		a.state.Load().parts[kind] = p
	}
	if err := a.listen(c); err != nil {
		return err
	}
	// By now a process that was still stopping has left the folder.
	a.lastRun.hasCrashed = a.predecessor == nil && admin.IsAbandoned(ctx, c.DataDir)
	if err := a.listenAdmin(c); err != nil {
		return err
	}
	a.warn(slices.Concat(warnings, c.Warnings()))
	return a.announceReady()
}

func (a *App) warn(warnings []string) {
	for _, warning := range warnings {
		a.log.Warn(warning)
	}
}

// Describe tells a person what is running and how to try it.
func (a *App) Describe(w io.Writer) {
	a.changing.Lock()
	defer a.changing.Unlock()
	fmt.Fprintf(w, "hotpath is listening on %s\n", a.main.Addr())
	fmt.Fprintf(w, "admin: %s\n", a.AdminURL())
	for _, p := range a.state.Load().ordered() {
		url := a.URL()
		if p.catchAll != nil {
			url = a.CarveURL()
		}
		for _, line := range p.describe(url) {
			fmt.Fprintln(w, line)
		}
	}
}

// Logger returns a logger of the configured level and format.
func (c *Config) Logger(w io.Writer) *slog.Logger { return newLogger(w, c.LogFormat, c.LogLevel) }

func newLogger(w io.Writer, format string, level slog.Leveler) *slog.Logger {
	options := &slog.HandlerOptions{Level: level}
	if format == "json" {
		return slog.New(slog.NewJSONHandler(w, options))
	}
	return slog.New(slog.NewTextHandler(w, options))
}
