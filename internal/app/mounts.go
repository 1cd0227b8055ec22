package app

import (
	"context"
	"fmt"

	"hotpath/internal/carve/mount"
	"hotpath/internal/platform/reload"
	"hotpath/internal/platform/route"
	"hotpath/internal/serve/server"
)

var mountsPart = partKind{
	name:    "mounts",
	enabled: func(_ *Config, mounts []route.Mount) bool { return len(mounts) > 0 },
	start:   startMounts,
}

func startMounts(_ context.Context, env *environment) (*part, error) {
	c := env.config
	guard := mount.NewGuard(mount.Options{
		Config: c.Mounts, Loopback: server.IsLoopback(c.Listen), WriteTimeout: c.Server.WriteTimeout, Log: env.log, Metrics: env.registry,
	})
	guard.Register(env.admin)

	var guarded []route.Mount
	var lines []string
	for _, m := range env.mounts {
		if m.Handler == nil {
			return nil, fmt.Errorf("cannot mount %q: its handler is nil", m.Pattern)
		}
		guarded = append(guarded, guard.Wrap(m))
		lines = append(lines, fmt.Sprintf("mounted: %s (%s)", m.Pattern, guard.Access()))
	}
	return &part{
		mounts:   guarded,
		assess:   guard.Assess,
		describe: func(string) []string { return lines },
		prepare: func(_ context.Context, change *reload.Change, next *Config) error {
			change.OnCommit(func() { guard.Apply(next.Mounts) })
			return nil
		},
	}, nil
}
