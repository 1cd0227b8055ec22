// Package app turns the settings into running parts, and starts and stops them in order.
package app

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"

	"hotpath/internal/platform/route"
	"hotpath/internal/serve/admin"
	"hotpath/internal/serve/server"
)

// An App is a running Hotpath.
type App struct {
	environment
	parts       []*part
	main        *server.Server
	servers     []*server.Server
	httpMetrics *server.Metrics
	url         string
	adminURL    string
	draining    atomic.Bool
	// cleanups run in reverse once the listeners have closed.
	cleanups []func()
}

// Start starts the configured parts and binds the listeners. Logs go to logs.
func Start(ctx context.Context, c *Config, mounts []route.Mount, logs io.Writer) (*App, error) {
	a := &App{environment: environment{config: c, mounts: mounts, log: c.Logger(logs), registry: prometheus.NewRegistry()}}
	a.registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	a.httpMetrics = server.NewMetrics(a.registry)
	a.admin = admin.NewMux(a.registry)
	a.local = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { a.main.ServeHTTP(w, r) })

	// Parts come before listeners: ingest may wait for the last process to leave the data folder,
	// and that process still has the ports.
	err := a.startParts(ctx)
	if err == nil {
		err = a.listen()
	}
	if err == nil {
		err = a.listenAdmin()
	}
	if err != nil {
		now, cancel := context.WithCancel(ctx)
		cancel()
		_ = a.stop(now, now)
		return nil, err
	}
	for _, warning := range c.Warnings() {
		a.log.Warn(warning)
	}
	return a, nil
}

func (a *App) startParts(ctx context.Context) error {
	for _, start := range starters {
		p, err := start(ctx, &a.environment)
		if err != nil {
			return err
		}
		if p != nil {
			a.parts = append(a.parts, p)
		}
	}
	return nil
}

// URL reaches the main listener from this machine.
func (a *App) URL() string { return a.url }

// CarveURL reaches carve's listener from this machine. Carve must be configured.
func (a *App) CarveURL() string {
	return a.parts[slices.IndexFunc(a.parts, func(p *part) bool { return p.name == "carve" })].url
}

// AdminURL reaches the admin listener from this machine.
func (a *App) AdminURL() string { return a.adminURL }

// Describe tells a person what is running and how to try it.
func (a *App) Describe(w io.Writer) {
	fmt.Fprintf(w, "hotpath is listening on %s\n", a.main.Addr())
	fmt.Fprintf(w, "admin: %s\n", a.adminURL)
	for _, p := range a.parts {
		if p.describe != nil {
			for _, line := range p.describe(p.url) {
				fmt.Fprintln(w, line)
			}
		}
	}
}

// Reload reads the settings again and gives them to the parts that can change while they run.
// After a problem, which it logs, the old settings stay.
func (a *App) Reload() {
	c, err := Load(a.config.file)
	for _, p := range a.parts {
		if err == nil && p.reload != nil {
			if err = p.reload(c); err == nil {
				a.log.Info("settings reloaded", "part", p.name)
			}
		}
	}
	if err != nil {
		a.log.Error("reload failed; the old settings stay", "error", err)
	}
}

// Stop drains and stops within drain_delay plus shutdown_timeout. Requests in flight get up to half
// of the timeout, so that a client that never finishes cannot use up the sinks' time.
func (a *App) Stop() error {
	a.log.Info("stopping")
	a.draining.Store(true)
	for _, s := range a.servers {
		s.Drain()
	}
	time.Sleep(a.config.DrainDelay)

	ctx, cancel := context.WithTimeout(context.Background(), a.config.ShutdownTimeout)
	defer cancel()
	requests, cancel := context.WithTimeout(ctx, a.config.ShutdownTimeout/2)
	defer cancel()
	return a.stop(requests, ctx)
}

func (a *App) stop(requests, ctx context.Context) error {
	for _, p := range a.parts {
		if p.drain != nil {
			p.drain()
		}
	}
	var listeners sync.WaitGroup
	for _, s := range a.servers {
		listeners.Go(func() {
			if s.Shutdown(requests) != nil {
				a.log.Warn("closed connections that were still busy", "listener", s.Addr().String())
			}
		})
	}
	listeners.Wait()

	// The admin listener goes before the parts, since ingest's stop frees the data folder and the
	// next process then binds at once.
	for _, cleanup := range slices.Backward(a.cleanups) {
		cleanup()
	}
	var errs []error
	for _, p := range slices.Backward(a.parts) {
		if p.stop != nil {
			errs = append(errs, p.stop(ctx))
		}
	}
	return errors.Join(errs...)
}

// Logger returns a logger of the configured level and format.
func (c *Config) Logger(w io.Writer) *slog.Logger {
	options := &slog.HandlerOptions{Level: c.LogLevel}
	if c.LogFormat == "json" {
		return slog.New(slog.NewJSONHandler(w, options))
	}
	return slog.New(slog.NewTextHandler(w, options))
}
