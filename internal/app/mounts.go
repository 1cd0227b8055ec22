package app

import (
	"context"
	"fmt"
	"net/http"

	"hotpath/internal/carve/cpu"
	"hotpath/internal/carve/mount"
	"hotpath/internal/platform/route"
	"hotpath/internal/serve/server"
)

func startMounts(_ context.Context, env *environment) (*part, error) {
	if len(env.mounts) == 0 {
		return nil, nil
	}
	c, slots := env.config, cpu.Shared()
	slots.Resize(c.Mounts.Pool.Slots, c.Mounts.Pool.Queue)
	env.registry.MustRegister(mount.PoolMetrics(slots))
	loopback := server.IsLoopback(c.Listen)
	guard := mount.NewGuard(mount.Options{
		Config: c.Mounts, Loopback: loopback, WriteTimeout: c.Server.WriteTimeout, Log: env.log, Metrics: env.registry,
	})

	p := &part{name: "mounts"}
	if !loopback {
		p.reload = func(next *Config) error {
			guard.SetAccess(next.Mounts)
			return nil
		}
	}
	var patterns, lines []string
	for _, m := range env.mounts {
		if m.Handler == nil {
			return nil, fmt.Errorf("cannot mount %q: its handler is nil", m.Pattern)
		}
		p.mounts = append(p.mounts, guard.Wrap(m))
		patterns = append(patterns, m.Pattern)
		lines = append(lines, fmt.Sprintf("mounted: %s (%s)", m.Pattern, guard.Access()))
	}
	p.describe = func(string) []string { return lines }
	env.admin.HandleFunc("GET /api/mounts", func(w http.ResponseWriter, _ *http.Request) {
		route.SendJSON(w, mount.Report{Patterns: patterns, Access: guard.Access(), Pool: mount.ReportPool(slots.Stats())})
	})
	return p, nil
}
