package app

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"

	"hotpath/internal/carve"
	"hotpath/internal/carve/mount"
	"hotpath/internal/platform/config"
	"hotpath/internal/platform/goruntime"
	"hotpath/internal/platform/route"
	"hotpath/internal/serve/server"
)

func (c *Config) checkCarve(at config.Place) {
	if c.Carve == nil {
		return
	}
	server.CheckAddress(at.Key("listen"), c.Carve.Listen)
	c.Carve.Check(at)
	checkNoLoop := func(at config.Place, to config.URL) {
		if u, err := to.Parse(); err == nil && reaches(u, c.Carve.Listen) {
			at.Failf("%q is carve.listen itself, so requests would go round in circles", to)
		}
	}
	checkNoLoop(at.Key("monolith"), c.Carve.Monolith)
	for i, r := range c.Carve.Routes {
		checkNoLoop(at.Key("routes").Index(i).Key("to"), r.To)
	}
}

// reaches reports whether u is a loopback name for the listener.
func reaches(u *url.URL, listen string) bool {
	host, port, _ := net.SplitHostPort(listen)
	if port != u.Port() || !server.IsLoopback(u.Host) {
		return false
	}
	plain := strings.NewReplacer("localhost", "127.0.0.1").Replace
	return host == "" || net.ParseIP(host).IsUnspecified() || plain(host) == plain(u.Hostname())
}

func startCarve(_ context.Context, env *environment) (*part, error) {
	c := env.config.Carve
	if c == nil {
		return nil, nil
	}
	if err := checkLocalCandidates(c, env); err != nil {
		return nil, err
	}
	if env.config.Ingest == nil { // whose duplicate window has the same effect
		goruntime.SetLeastHeap()
	}
	proxy := carve.New(c, carve.Options{
		Local:       mount.Inside(env.local),
		BodyTimeout: env.config.Server.BodyTimeout, WriteTimeout: env.config.Server.WriteTimeout,
		Log: env.log, Metrics: env.registry,
	})
	env.admin.HandleFunc("GET /api/carve", func(w http.ResponseWriter, _ *http.Request) { route.SendJSON(w, proxy.Report()) })
	env.admin.HandleFunc("POST /api/carve/reset", func(w http.ResponseWriter, r *http.Request) {
		if name := r.URL.Query().Get("route"); !proxy.Reset(name) {
			route.Errorf(http.StatusNotFound, "not_found", "no route is called %.100q", name).Send(w)
			return
		}
		route.SendJSON(w, proxy.Report())
	})
	return &part{
		name:     "carve",
		listener: &server.Options{Address: c.Listen, CatchAll: &route.Mount{Name: "carve", Handler: proxy}},
		describe: func(url string) []string {
			lines := []string{fmt.Sprintf("carve: %s is in front of %s", url, c.Monolith)}
			for _, r := range c.Routes {
				lines = append(lines, fmt.Sprintf("  %s: %s -> %s, percent %v, shadow %v", r.Name, r.Match, r.To, r.Percent, r.Shadow))
			}
			return lines
		},
		reload: func(next *Config) error {
			if next.Carve == nil || next.Carve.Listen != c.Listen {
				return errors.New("removing carve or changing carve.listen needs a restart")
			}
			err := checkLocalCandidates(next.Carve, env)
			if err == nil {
				proxy.Reload(next.Carve)
			}
			return err
		},
		stop: func(ctx context.Context) error {
			proxy.Close(ctx)
			return nil
		},
	}, nil
}

// checkLocalCandidates tries carve's settings against the parts that run, which a reload leaves as they are.
func checkLocalCandidates(c *carve.Config, env *environment) error {
	warnings, err := env.config.checkCandidates(c, env.mounts)
	for _, warning := range warnings {
		env.log.Warn(warning)
	}
	return err
}
