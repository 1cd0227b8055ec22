package app

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"hotpath/internal/events/deliver"
	"hotpath/internal/events/sink/archive"
	"hotpath/internal/events/sink/kafka"
	"hotpath/internal/events/sink/kinesis"
	"hotpath/internal/events/sink/webhook"
	"hotpath/internal/platform/config"
)

var sinkBackEnds = config.BackEnds[deliver.BackEnd]{
	"file":    new(archive.FolderConfig),
	"s3":      new(archive.BucketConfig),
	"kafka":   new(kafka.Config),
	"kinesis": new(kinesis.Config),
	"http":    new(webhook.Config),
	"https":   new(webhook.SecureConfig),
}

func newSinkConfig(name string, url config.URL) deliver.Config {
	c := config.Defaults[deliver.Config]()
	c.Name, c.URL = name, url
	return *c
}

const connectTimeout = 15 * time.Second

// A SinkCheck is the result of trying one sink.
type SinkCheck struct {
	deliver.Config
	Err error
}

// CheckSinks tries every sink at once, without sending an event.
func (c *Config) CheckSinks(ctx context.Context) []SinkCheck {
	if c.Ingest == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	checks := make([]SinkCheck, len(c.Ingest.Sinks))
	var all sync.WaitGroup
	for i, settings := range c.Ingest.Sinks {
		all.Go(func() {
			sink, err := settings.Open(ctx, "check", slog.New(slog.DiscardHandler))
			if err == nil {
				defer sink.Close()
				err = sink.Check(ctx)
			}
			checks[i] = SinkCheck{settings, err}
		})
	}
	all.Wait()
	return checks
}
