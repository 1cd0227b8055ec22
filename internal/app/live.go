package app

import (
	"context"
	"fmt"

	"hotpath/internal/live"
	"hotpath/internal/live/source/file"
	"hotpath/internal/live/source/mongo"
	"hotpath/internal/live/source/object"
	"hotpath/internal/live/source/redis"
	"hotpath/internal/live/source/web"
	"hotpath/internal/platform/config"
	"hotpath/internal/platform/reload"
	"hotpath/internal/platform/route"
)

var liveBackEnds = config.BackEnds[live.BackEnd]{
	"file":        new(file.Config),
	"s3":          new(object.Config),
	"http":        new(web.Config),
	"https":       new(web.Config),
	"redis":       new(redis.Config),
	"rediss":      new(redis.Config),
	"mongodb":     new(mongo.Config),
	"mongodb+srv": new(mongo.Config),
}

var livePart = partKind{
	name:    "live",
	enabled: func(c *Config, _ []route.Mount) bool { return c.Live != nil },
	start:   startLive,
	routes:  func(c *Config) []route.Route { return live.Outline(c.Live) },
	probes:  liveProbes,
}

func (c *Config) checkLive(at config.Place) {
	if c.Live != nil {
		c.Live.Check(at)
	}
}

func liveProbes(c *Config) (probes []Probe) {
	clients := new(live.Clients)
	for _, d := range c.Live.Documents {
		try := func(ctx context.Context) error { return d.Try(ctx, clients) }
		probes = append(probes, Probe{Kind: "document", Name: d.Name, URL: d.URL, try: try})
	}
	return probes
}

func startLive(_ context.Context, env *environment) (*part, error) {
	running, err := live.Start(env.config.Live, env.log, env.registry)
	if err != nil {
		return nil, err
	}
	running.Register(env.admin)
	return &part{
		routesUnder: func(c *Config) []route.Route { return running.Routes(c.Live) },
		ready:       running.Ready,
		assess:      running.Assess,
		prepare: func(_ context.Context, change *reload.Change, next *Config) error {
			return running.Prepare(change, next.Live)
		},
		describe: func(url string) (lines []string) {
			for _, d := range env.config.Live.Documents {
				lines = append(lines, fmt.Sprintf("live: %s/v1/live/%s (and /events), from %s every %v", url, d.Name, d.URL, d.Every))
			}
			return lines
		},
		stop: func(ctx context.Context) error {
			running.Stop(ctx)
			return nil
		},
	}, nil
}
