package app

import (
	"context"
	"fmt"
	"net"
	"net/url"
	"strings"

	"hotpath/internal/carve"
	"hotpath/internal/carve/mount"
	"hotpath/internal/platform/config"
	"hotpath/internal/platform/goruntime"
	"hotpath/internal/platform/reload"
	"hotpath/internal/platform/route"
	"hotpath/internal/serve/server"
)

func (c *Config) checkCarve(at config.Place) {
	if c.Carve == nil {
		return
	}
	server.CheckAddress(at.Key("listen"), c.Carve.Listen)
	c.Carve.Check(at)
	checkNoLoop := func(at config.Place, all config.URLs) {
		for _, to := range all {
			if u, err := to.Parse(); err == nil && reaches(u, c.Carve.Listen) {
				at.Failf("%q is carve.listen itself, so requests would go round in circles", to)
			}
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

var carvePart = partKind{
	name:    "carve",
	enabled: func(c *Config, _ []route.Mount) bool { return c.Carve != nil },
	start:   startCarve,
	probes: func(c *Config) (probes []Probe) {
		for _, b := range c.Carve.Probes() {
			probes = append(probes, Probe{Kind: b.Role, Name: b.Name, URL: b.URL, try: b.Try})
		}
		return probes
	},
}

func startCarve(_ context.Context, env *environment) (*part, error) {
	c := env.config.Carve
	if env.config.Ingest == nil { // whose duplicate window has the same effect
		goruntime.SetLeastHeap()
	}
	proxy := carve.New(c, carve.Options{
		Local:       mount.Inside(env.local),
		BodyTimeout: env.config.Server.BodyTimeout, WriteTimeout: env.config.Server.WriteTimeout,
		HidesAddresses: func() bool { return env.current().Server.HideAddress != nil },
		Log:            env.log, Metrics: env.registry,
	})
	proxy.Register(env.admin)
	return &part{
		catchAll: &route.Mount{Name: "carve", Handler: proxy},
		ready:    proxy.Ready,
		assess:   proxy.Assess,
		describe: func(url string) []string {
			lines := []string{fmt.Sprintf("carve: %s is in front of %s", url, c.Monolith)}
			for _, r := range c.Routes {
				lines = append(lines, fmt.Sprintf("  %s: %s -> %s, percent %v, shadow %v", r.Name, r.Match, r.To, r.Percent, r.Shadow))
			}
			return lines
		},
		prepare: func(_ context.Context, change *reload.Change, next *Config) error {
			change.OnCommit(func() { proxy.Reload(next.Carve) })
			return nil
		},
		stop: func(ctx context.Context) error {
			proxy.Close(ctx)
			return nil
		},
	}, nil
}
