package app

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strings"

	"github.com/prometheus/client_golang/prometheus"

	"hotpath/internal/fetch"
	"hotpath/internal/platform/config"
	"hotpath/internal/platform/objstore"
	"hotpath/internal/platform/objstore/folder"
	"hotpath/internal/platform/objstore/s3"
	"hotpath/internal/platform/route"
)

var storeBackEnds = config.BackEnds[objstore.BackEnd]{
	"file": new(folder.Config),
	"s3":   new(s3.Config),
}

func startFetch(ctx context.Context, env *environment) (*part, error) {
	c := env.config.Fetch
	if c == nil {
		return nil, nil
	}
	stores := make([]*fetch.Store, len(c.Stores))
	for i, settings := range c.Stores {
		var err error
		if stores[i], err = openFetchStore(ctx, settings, env.registry, env.log); err != nil {
			return nil, err
		}
	}
	service := fetch.NewService(c, stores, env.config.Server.WriteTimeout)
	env.admin.HandleFunc("GET /api/fetch", func(w http.ResponseWriter, _ *http.Request) { route.SendJSON(w, service.State()) })
	return &part{
		name:   "fetch",
		mounts: []route.Mount{service.Mount()},
		ready:  service.Ready,
		stop:   service.Close,
		drain: func() {
			for _, store := range stores {
				store.Drain(env.config.ShutdownTimeout / 4) // Connections are cut at half of it.
			}
		},
		describe: func(url string) (lines []string) {
			for _, store := range c.Stores {
				lines = append(lines, fmt.Sprintf("fetch: POST %s/v1/fetch/%s reads %s", url, store.Name, store.URL))
			}
			return lines
		},
		reload: func(next *Config) error {
			if next.Fetch == nil {
				return errors.New("turning fetch off takes a restart")
			}
			service.SetTokens(next.Fetch)
			return nil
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
			return openFetchStore(ctx, settings, nil, slog.New(slog.DiscardHandler))
		}
		names = append(names, settings.Name)
	}
	return nil, fmt.Errorf("no store is called %q; the settings have %s", name, strings.Join(names, ", "))
}

func openFetchStore(ctx context.Context, c fetch.StoreConfig, metrics prometheus.Registerer, log *slog.Logger) (*fetch.Store, error) {
	reader, err := c.BackEnd.OpenReader(ctx, c.URL)
	if err != nil {
		return nil, fmt.Errorf("fetch store %q: %w", c.Name, err)
	}
	return fetch.NewStore(c, reader, metrics, log), nil
}
