package app

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"hotpath/internal/live"
	"hotpath/internal/live/source/file"
	"hotpath/internal/live/source/mongo"
	"hotpath/internal/live/source/object"
	"hotpath/internal/live/source/redis"
	"hotpath/internal/live/source/web"
	"hotpath/internal/platform/config"
	"hotpath/internal/platform/objstore"
	"hotpath/internal/platform/objstore/s3"
	"hotpath/internal/platform/reload"
	"hotpath/internal/platform/route"
)

type (
	openSource = func(context.Context, *live.DocumentConfig) (live.Source, error)
	liveSource = backEnd[live.DocumentConfig, openSource]
)

var (
	webSource = liveSource{
		keys: []string{"headers"}, check: web.Check,
		open: func(_ context.Context, d *live.DocumentConfig) (live.Source, error) { return web.New(d), nil },
	}
	redisSource = liveSource{
		keys: []string{"key", "json_values"}, check: redis.Check,
		open: func(_ context.Context, d *live.DocumentConfig) (live.Source, error) { return redis.New(d) },
	}
	mongoSource = liveSource{
		keys: []string{"database", "collection", "find_one", "find", "projection", "sort", "limit"}, check: mongo.Check,
		open: func(_ context.Context, d *live.DocumentConfig) (live.Source, error) { return mongo.New(d) },
	}
)

var liveSources = backEnds[live.DocumentConfig, openSource]{
	"file": {open: func(_ context.Context, d *live.DocumentConfig) (live.Source, error) {
		return file.Source(d.URL.FilePath()), nil
	}},
	"s3":   {keys: awsKeys, check: checkLiveObject, open: openLiveObject},
	"http": webSource, "https": webSource,
	"redis": redisSource, "rediss": redisSource,
	"mongodb": mongoSource, "mongodb+srv": mongoSource,
}

func checkLiveObject(at config.Place, d *live.DocumentConfig) {
	if _, key := s3.Split(d.URL); objstore.CheckKey(key) != nil {
		at.Key("url").Failf("%q must name one object, such as s3://bucket/results.json", d.URL)
	}
	s3.CheckURL(at.Key("url"), d.URL)
	d.AWS.Check(at)
}

func openLiveObject(ctx context.Context, d *live.DocumentConfig) (live.Source, error) {
	name, key := s3.Split(d.URL)
	bucket, err := s3.Open(ctx, config.URL("s3://"+name), d.AWS)
	if err != nil {
		return nil, err
	}
	return object.New(bucket, key), nil
}

func (c *Config) checkLive(at config.Place) {
	if c.Live == nil {
		return
	}
	c.Live.Check(at)
	for i := range c.Live.Documents {
		d := &c.Live.Documents[i]
		liveSources.check(at.Key("documents").Index(i), &d.URL, d)
	}
}

var livePart = partKind{
	name:    "live",
	enabled: func(c *Config, _ []route.Mount) bool { return c.Live != nil },
	start:   startLive,
	routes:  func(c *Config) []route.Route { return live.Outline(c.Live) },
}

func startLive(ctx context.Context, env *environment) (*part, error) {
	c := env.config.Live
	var sources []live.Source
	for _, d := range c.Documents {
		source, err := liveSources[d.URL.Scheme()].open(ctx, &d)
		if err != nil {
			for _, opened := range sources {
				opened.Close()
			}
			return nil, fmt.Errorf("live document %s: %w", d.Name, err)
		}
		sources = append(sources, source)
	}
	running := live.Start(c, sources, env.log, env.registry)
	env.admin.HandleFunc("GET /api/live", func(w http.ResponseWriter, _ *http.Request) { route.SendJSON(w, running.Status()) })
	return &part{
		routes: running.Routes(), ready: running.Ready,
		prepare: func(_ context.Context, _ *reload.Change, next *Config) error {
			if !config.Same(c, next.Live) {
				return errors.New("live was changed, which needs a restart or an upgrade")
			}
			return nil
		},
		describe: func(url string) (lines []string) {
			for _, d := range c.Documents {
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
