package app

import (
	"context"
	"slices"
	"sync"
	"time"

	"hotpath/internal/events/deliver"
	"hotpath/internal/events/sink/archive"
	"hotpath/internal/events/sink/kafka"
	"hotpath/internal/events/sink/kinesis"
	"hotpath/internal/events/sink/webhook"
	"hotpath/internal/platform/awsclient"
	"hotpath/internal/platform/config"
	"hotpath/internal/platform/disk"
	"hotpath/internal/platform/objstore/folder"
	"hotpath/internal/platform/objstore/s3"
	"hotpath/internal/platform/post"
	"hotpath/internal/platform/tlsclient"
)

// SinkConfig is one item of ingest.sinks. Its URL's scheme decides which groups apply.
type SinkConfig struct {
	deliver.Config `yaml:",inline"`
	Archive        archive.Config    `yaml:",inline"`
	AWS            awsclient.Config  `yaml:",inline"`
	Kafka          kafka.Config      `yaml:",inline"`
	Webhook        webhook.Config    `yaml:",inline"`
	TLS            *tlsclient.Config `yaml:"tls"`
	Timeout        time.Duration     `yaml:"timeout"`
}

// SetDefaults implements config.Defaulter. The timeout lets a sink that hung resume within ten seconds.
func (c *SinkConfig) SetDefaults() { c.Timeout = 8 * time.Second }

type openSink = func(ctx context.Context, c *SinkConfig, id string) (deliver.Sink, error)

var (
	archiveKeys = []string{"roll_size", "roll_age"}
	webhookKeys = []string{"headers", "secret", "format", "max_batch_size", "max_batch_events", "max_event_size", "timeout"}
)

var sinkKinds = backEnds[SinkConfig, openSink]{
	"file": {
		keys:  archiveKeys,
		check: func(at config.Place, c *SinkConfig) { c.Archive.Check(at, archive.FolderRollAge) },
		open: func(_ context.Context, c *SinkConfig, id string) (deliver.Sink, error) {
			return archive.New(c.Archive, folder.NewWriter(disk.OS, c.URL.FilePath(), id)), nil
		},
	},
	"s3": {
		keys: slices.Concat(archiveKeys, awsKeys),
		check: func(at config.Place, c *SinkConfig) {
			s3.CheckURL(at.Key("url"), c.URL)
			c.Archive.Check(at, archive.BucketRollAge)
			c.AWS.Check(at)
		},
		open: func(ctx context.Context, c *SinkConfig, _ string) (deliver.Sink, error) {
			bucket, err := s3.Open(ctx, c.URL, c.AWS)
			return archive.New(c.Archive, bucket), err
		},
	},
	"kafka": {
		keys:  []string{"tls", "sasl", "compression", "timeout"},
		check: func(at config.Place, c *SinkConfig) { c.Kafka.Check(at, c.URL) },
		open: func(_ context.Context, c *SinkConfig, _ string) (deliver.Sink, error) {
			return kafka.New(c.URL, c.Kafka, c.TLS, c.Timeout)
		},
	},
	"kinesis": {
		keys: slices.Concat(awsKeys, []string{"timeout"}),
		check: func(at config.Place, c *SinkConfig) {
			kinesis.CheckURL(at.Key("url"), c.URL)
			c.AWS.Check(at)
		},
		open: func(ctx context.Context, c *SinkConfig, _ string) (deliver.Sink, error) {
			return kinesis.New(ctx, c.URL, c.AWS, c.Timeout)
		},
	},
	"http":  webhookKind(),
	"https": webhookKind("tls"),
}

func webhookKind(moreKeys ...string) backEnd[SinkConfig, openSink] {
	return backEnd[SinkConfig, openSink]{
		keys:  slices.Concat(webhookKeys, moreKeys),
		check: func(at config.Place, c *SinkConfig) { c.Webhook.Check(at, c.URL) },
		open: func(_ context.Context, c *SinkConfig, _ string) (deliver.Sink, error) {
			return webhook.New(c.Webhook, post.NewClient(c.URL, c.TLS, c.Timeout))
		},
	}
}

func newSinkConfig(name string, url config.URL) SinkConfig {
	c := config.Defaults[SinkConfig]()
	c.Name, c.URL = name, url
	return *c
}

func (c *SinkConfig) check(at config.Place, names map[string]bool, sources []string) {
	c.Check(at, names, sources)
	sinkKinds.check(at, &c.URL, c)
	config.Between(at.Key("timeout"), c.Timeout, 100*time.Millisecond, 10*time.Minute)
	if c.TLS != nil {
		c.TLS.Check(at.Key("tls"))
	}
}

func (c *Config) targets(ctx context.Context) []deliver.Target {
	ctx = context.WithoutCancel(ctx) // A replay opens its sink long after the start.
	targets := make([]deliver.Target, len(c.Ingest.Sinks))
	for i := range targets {
		sink := &c.Ingest.Sinks[i]
		targets[i] = deliver.Target{Config: sink.Config, Open: func(id string) (deliver.Sink, error) {
			return sinkKinds[sink.URL.Scheme()].open(ctx, sink, id)
		}}
	}
	return targets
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
	for i, target := range c.targets(ctx) {
		all.Go(func() {
			sink, err := target.Open("check")
			if err == nil {
				defer sink.Close()
				err = sink.Check(ctx)
			}
			checks[i] = SinkCheck{target.Config, err}
		})
	}
	all.Wait()
	return checks
}
