package app

import (
	"cmp"
	"context"
	"log/slog"

	"hotpath/internal/events/deliver"
	"hotpath/internal/events/sink"
	"hotpath/internal/events/sink/actions"
	"hotpath/internal/events/sink/archive"
	"hotpath/internal/events/sink/bigquery"
	"hotpath/internal/events/sink/clickhouse"
	"hotpath/internal/events/sink/iceberg"
	"hotpath/internal/events/sink/kafka"
	"hotpath/internal/events/sink/kinesis"
	"hotpath/internal/events/sink/postgres"
	"hotpath/internal/events/sink/webhook"
	"hotpath/internal/platform/config"
	"hotpath/internal/platform/reload"
)

var sinkBackEnds = config.BackEnds[sink.BackEnd]{
	"actions":      new(actions.Config),
	"bigquery":     new(bigquery.Config),
	"file":         new(archive.FolderConfig),
	"s3":           new(archive.BucketConfig),
	"clickhouse":   new(clickhouse.Config),
	"clickhouses":  new(clickhouse.SecureConfig),
	"iceberg":      new(iceberg.Config),
	"iceberg+http": new(iceberg.Config),
	"kafka":        new(kafka.Config),
	"postgres":     new(postgres.Config),
	"postgresql":   new(postgres.Config),
	"kinesis":      new(kinesis.Config),
	"http":         new(webhook.Config),
	"https":        new(webhook.SecureConfig),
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

// findActionsPackage lets an image say where its copy is. Like that of the browser SDK, the variable
// neither overrides the file nor turns ingest on.
func (c *Config) findActionsPackage(at config.Place) string {
	dir, _ := c.loader.lookup("HOTPATH_ACTIONS_PACKAGE")
	if c.Ingest != nil {
		dir = cmp.Or(c.Ingest.ActionsPackage, dir)
	}
	return at.Path(cmp.Or(dir, actions.DefaultPackage))
}

// ActionsPackage is where the settings in file have Segment's destinations. They may have mistakes, as
// they do until the package is there.
func ActionsPackage(file string) (string, error) {
	c, doc, err := loader{file: file}.decode(new(reload.Change))
	if err != nil {
		return "", err
	}
	return c.findActionsPackage(doc.Root()), nil
}
