package app

import (
	"context"
	"log/slog"

	"hotpath/internal/events/deliver"
	"hotpath/internal/events/sink"
	"hotpath/internal/events/sink/archive"
	"hotpath/internal/events/sink/clickhouse"
	"hotpath/internal/events/sink/kafka"
	"hotpath/internal/events/sink/kinesis"
	"hotpath/internal/events/sink/postgres"
	"hotpath/internal/events/sink/webhook"
	"hotpath/internal/platform/config"
)

var sinkBackEnds = config.BackEnds[sink.BackEnd]{
	"file":        new(archive.FolderConfig),
	"s3":          new(archive.BucketConfig),
	"clickhouse":  new(clickhouse.Config),
	"clickhouses": new(clickhouse.SecureConfig),
	"kafka":       new(kafka.Config),
	"postgres":    new(postgres.Config),
	"postgresql":  new(postgres.Config),
	"kinesis":     new(kinesis.Config),
	"http":        new(webhook.Config),
	"https":       new(webhook.SecureConfig),
}

func newSinkConfig(name string, url config.URL) deliver.Config {
	c := config.Defaults[deliver.Config]()
	c.Name, c.URL = name, url
	return *c
}

func sinkProbes(c *Config) (probes []Probe) {
	for _, settings := range c.Ingest.Sinks {
		try := func(ctx context.Context) error { return settings.Try(ctx, slog.New(slog.DiscardHandler)) }
		probes = append(probes, Probe{Kind: "sink", Name: settings.Name, URL: settings.URL, try: try})
	}
	return probes
}
