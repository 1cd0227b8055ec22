package kafka

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"hotpath/internal/events/sink"
	"hotpath/internal/platform/config"
	"hotpath/internal/platform/tlsclient"
)

// Config has a Kafka sink's own settings.
type Config struct {
	SASL        *SASL  `yaml:"sasl"`
	Compression string `yaml:"compression"`
	// Idempotent lets a broker drop the client's own repeats of a request.
	Idempotent bool              `yaml:"idempotent"`
	TLS        *tlsclient.Config `yaml:"tls"`
	Wait       sink.Timeout      `yaml:",inline"`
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
	c.Wait.Check(at)
	if c.TLS != nil {
		c.TLS.Check(at.Key("tls"))
	}
	brokers, _, err := split(scope.URL)
	if err != nil {
		at.Key("url").Failf("%v", err)
	}
	if isEventHubs(brokers) && !at.Key("compression").IsSet() {
		c.Compression = "none"
	}
	if isEventHubs(brokers) && !at.Key("timeout").IsSet() {
		c.Wait.Timeout = eventHubsTimeout
	}
	config.OneOf(at.Key("compression"), c.Compression, slices.Sorted(maps.Keys(codecs))...)
	if c.SASL != nil {
		c.SASL.check(at.Key("sasl"), c.TLS != nil)
	}
}

// eventHubsTimeout is within what Azure recommends. It asks for more than 20 s.
const eventHubsTimeout = 30 * time.Second

func isEventHubs(brokers []string) bool {
	return slices.ContainsFunc(brokers, func(broker string) bool { return strings.Contains(strings.ToLower(broker), ".servicebus.windows.net:") })
}

var validTopic = regexp.MustCompile(`^[A-Za-z0-9._-]{1,249}$`)

// split reads kafka://host:port,host:port/topic. A broker's port defaults to 9092.
func split(u config.URL) (brokers []string, topic string, err error) {
	_, rest, _ := strings.Cut(string(u), "://")
	if strings.ContainsAny(rest, "@?") {
		return nil, "", errors.New("can have no user, password or query; those settings go in `sasl` and `tls`")
	}
	list, topic, _ := strings.Cut(rest, "/")
	if !validTopic.MatchString(topic) {
		return nil, "", errors.New("must look like kafka://host:9092,host:9092/topic, with a topic of letters, digits, dots, dashes and underscores")
	}
	for broker := range strings.SplitSeq(list, ",") {
		broker = strings.TrimSpace(broker)
		if !strings.Contains(broker, ":") || strings.HasSuffix(broker, "]") {
			broker += ":9092"
		}
		host, port, _ := net.SplitHostPort(broker)
		if _, err := strconv.ParseUint(port, 10, 16); err != nil || host == "" {
			return nil, "", fmt.Errorf("the broker %q must be a host or host:port", broker)
		}
		brokers = append(brokers, broker)
	}
	return brokers, topic, nil
}
