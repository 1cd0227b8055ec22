package kafka

import (
	"context"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"

	"hotpath/internal/events/sink"
	"hotpath/internal/platform/config"
)

// Config has a Kafka sink's own settings.
type Config struct {
	Access `yaml:",inline"`
	// Compression is `none`, `gzip`, `snappy`, `lz4` or `zstd`. For Azure Event Hubs the default is `none`.
	Compression string `yaml:"compression"`
	// Idempotent lets a broker drop a request that is sent twice. Turn it off for a broker that refuses
	// `InitProducerID`. The order then still holds, but a request whose answer is lost is stored twice.
	Idempotent bool `yaml:"idempotent"`
}

var codecs = map[string]kgo.CompressionCodec{
	"none": kgo.NoCompression(), "gzip": kgo.GzipCompression(), "snappy": kgo.SnappyCompression(),
	"lz4": kgo.Lz4Compression(), "zstd": kgo.ZstdCompression(),
}

// SetDefaults implements config.Defaulter.
func (c *Config) SetDefaults() {
	c.Compression = "snappy"
	c.Idempotent = true
}

// Traits implements sink.BackEnd.
func (*Config) Traits() sink.Traits { return sink.Traits{} }

// Open implements sink.BackEnd.
func (c *Config) Open(ctx context.Context, o sink.OpenOptions) (sink.Sink, error) {
	return New(ctx, o.URL, *c)
}

// Check implements sink.BackEnd, and adjusts the defaults for Azure Event Hubs.
func (c *Config) Check(at config.Place, scope sink.Scope) {
	topic := c.CheckAccess(at, scope.URL)
	if topic.isOnEventHubs() && !at.Key("compression").IsSet() {
		c.Compression = "none"
	}
	config.OneOf(at.Key("compression"), c.Compression, slices.Sorted(maps.Keys(codecs))...)
}
