package app

import (
	"cmp"
	"fmt"
	"net"
	"net/http"
	"os"

	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"

	"hotpath/internal/platform/route"
	"hotpath/internal/serve/admin"
	"hotpath/internal/serve/certs"
	"hotpath/internal/serve/console"
)

// AdminURL reaches the admin listener from this machine.
func (a *App) AdminURL() string { return a.admin.URL() }

func (a *App) bindAdmin(c *Config) (net.Listener, error) {
	listener, err := a.listeners.Bind(listenAdmin, c.AdminListen, func() (net.Listener, error) {
		listener, err := net.Listen("tcp", cmp.Or(c.AdminListen, defaultAdminListen))
		if err != nil && c.AdminListen == "" {
			return net.Listen("tcp", "127.0.0.1:0")
		}
		return listener, err
	})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", listenAdmin, err)
	}
	return listener, nil
}

func (a *App) listenAdmin(c *Config) error {
	var certificates certs.Source
	if c.AdminTLS.Cert != "" {
		metrics := prometheus.WrapRegistererWith(prometheus.Labels{"listener": "admin"}, a.adminCertificateMetrics)
		files, err := certs.WatchFiles(c.AdminTLS.Cert, c.AdminTLS.Key, a.log, metrics)
		if err != nil {
			return fmt.Errorf("admin_tls: %w", err)
		}
		certificates, a.cleanups = files, append(a.cleanups, files.Close)
	}
	listener, err := a.bindAdmin(c)
	if err != nil {
		return err
	}
	stopMonitor := a.startMonitor()
	shared := admin.NewMux(prometheus.GathererFunc(a.gather))
	a.register(shared)
	a.registerFleet(shared)
	routes := a.adminRoutes(shared)
	stopConsole := console.Start(shared, console.Options{
		Parts: a.partNames, URL: a.URL(), API: routes, Requests: a.httpMetrics.Requests, Durations: a.httpMetrics.Durations,
	})

	// A reload over the admin API waits until a.admin is set.
	a.changing.Lock()
	defer a.changing.Unlock()
	a.admin = admin.Serve(listener, certificates, c.AdminToken, routes, a.log)
	a.useFleet(c)
	a.admin.Publish(c.DataDir)
	a.cleanups = append(a.cleanups, stopMonitor, stopConsole, a.admin.Close)
	return nil
}

// adminRoutes gives a request to the part that has a route for it.
func (a *App) adminRoutes(shared http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for _, p := range a.state.Load().parts {
			if _, pattern := p.env.admin.Handler(r); pattern != "" {
				p.env.admin.ServeHTTP(w, r)
				return
			}
		}
		shared.ServeHTTP(w, r)
	})
}

func (a *App) gather() ([]*dto.MetricFamily, error) {
	all := prometheus.Gatherers{a.registry, a.certificateMetrics, a.adminCertificateMetrics}
	for _, p := range a.state.Load().parts {
		all = append(all, p.env.registry)
	}
	return all.Gather()
}

func (a *App) partNames() (names []string) {
	for _, p := range a.state.Load().ordered() {
		names = append(names, p.kind.name)
	}
	return names
}

// A ServerStatus is the reply of GET /api/server.
type ServerStatus struct {
	admin.Identity `json:",inline"`
	PID            int      `json:"pid"`
	Parts          []string `json:"parts"`
	LastReload     *Attempt `json:"last_reload,omitzero"`
	// LastUpgrade is one that failed, since after a success another process answers.
	LastUpgrade *Attempt `json:"last_upgrade,omitzero"`
}

// register adds the admin API of the process as a whole.
func (a *App) register(admin *http.ServeMux) {
	admin.HandleFunc("GET /api/server", func(w http.ResponseWriter, _ *http.Request) {
		route.SendJSON(w, ServerStatus{
			Identity: a.state.Load().config.identity(), PID: os.Getpid(), Parts: a.partNames(),
			LastReload: a.reloads.last.Load(), LastUpgrade: a.upgrades.last.Load(),
		})
	})
	admin.HandleFunc("GET /api/health", func(w http.ResponseWriter, _ *http.Request) { route.SendJSON(w, a.monitor.Report()) })
	admin.HandleFunc("POST /api/reload", func(w http.ResponseWriter, r *http.Request) {
		result, err := a.Reload(r.Context())
		if err != nil {
			route.Errorf(http.StatusConflict, "reload_failed", "%v", err).Send(w)
			return
		}
		route.SendJSON(w, result)
	})
}
