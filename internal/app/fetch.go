package app

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"

	"hotpath/internal/fetch"
	"hotpath/internal/platform/config"
	"hotpath/internal/platform/objstore"
	"hotpath/internal/platform/objstore/folder"
	"hotpath/internal/platform/objstore/s3"
	"hotpath/internal/platform/reload"
	"hotpath/internal/platform/route"
)

var storeBackEnds = config.BackEnds[objstore.BackEnd]{
	"file": new(folder.Config),
	"s3":   new(s3.Config),
}

var fetchPart = partKind{
	name:    "fetch",
	enabled: func(c *Config, _ []route.Mount) bool { return c.Fetch != nil },
	start:   startFetch,
	routes:  func(c *Config) []route.Route { return c.Fetch.Routes() },
	probes: func(c *Config) (probes []Probe) {
		for _, store := range c.Fetch.Stores {
			probes = append(probes, Probe{Kind: "store", Name: store.Name, URL: store.URL, try: store.Try})
		}
		return probes
	},
}

func startFetch(ctx context.Context, env *environment) (*part, error) {
	c := env.config.Fetch
	service, err := fetch.Start(ctx, c, fetch.Options{WriteTimeout: env.config.Server.WriteTimeout, Log: env.log, Metrics: env.registry})
	if err != nil {
		return nil, err
	}
	service.Register(env.admin)
	return &part{
		mounts: service.Mounts(),
		ready:  service.Ready,
		assess: service.Assess,
		prepare: func(ctx context.Context, change *reload.Change, next *Config) error {
			return service.Prepare(ctx, change, next.Fetch)
		},
		drain: func(c *Config) { service.Drain(c.ShutdownTimeout / 4) }, // Connections are cut at half of it.
		stop:  service.Close,
		describe: func(url string) (lines []string) {
			for _, store := range c.Stores {
				lines = append(lines, fmt.Sprintf("fetch: POST %s/v1/fetch/%s reads %s", url, store.Name, store.URL))
			}
			return lines
		},
	}, nil
}

// OpenFetchStore opens one of fetch's stores for a command, without a server.
func (c *Config) OpenFetchStore(ctx context.Context, name string) (*fetch.Store, error) {
	if c.Fetch == nil {
		return nil, errors.New("the settings have no fetch.stores; pass the --config that has them")
	}
	var names []string
	for _, settings := range c.Fetch.Stores {
		if settings.Name == name {
			return settings.Open(ctx, slog.New(slog.DiscardHandler))
		}
		names = append(names, settings.Name)
	}
	return nil, fmt.Errorf("no store is called %q; the settings have %s", name, strings.Join(names, ", "))
}
