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

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"hotpath/internal/events/deliver"
	"hotpath/internal/platform/config"
	"hotpath/internal/platform/tlsclient"
)

// Config has a Kafka sink's own settings.
type Config struct {
	SASL        *SASL             `yaml:"sasl"`
	Compression string            `yaml:"compression"`
	TLS         *tlsclient.Config `yaml:"tls"`
	Wait        deliver.Timeout   `yaml:",inline"`
}

// SASL is how to log in.
type SASL struct {
	Mechanism string        `yaml:"mechanism"`
	Username  string        `yaml:"username"`
	Password  config.Secret `yaml:"password"`
}

var codecs = map[string]kgo.CompressionCodec{
	"none": kgo.NoCompression(), "gzip": kgo.GzipCompression(), "snappy": kgo.SnappyCompression(),
	"lz4": kgo.Lz4Compression(), "zstd": kgo.ZstdCompression(),
}

var mechanisms = map[string]func(user, pass string) sasl.Mechanism{
	"PLAIN":         func(user, pass string) sasl.Mechanism { return plain.Auth{User: user, Pass: pass}.AsMechanism() },
	"SCRAM-SHA-256": func(user, pass string) sasl.Mechanism { return scram.Auth{User: user, Pass: pass}.AsSha256Mechanism() },
	"SCRAM-SHA-512": func(user, pass string) sasl.Mechanism { return scram.Auth{User: user, Pass: pass}.AsSha512Mechanism() },
}

// SetDefaults implements config.Defaulter.
func (c *Config) SetDefaults() { c.Compression = "snappy" }

// Open implements deliver.BackEnd.
func (c *Config) Open(_ context.Context, o deliver.OpenOptions) (deliver.Sink, error) {
	return New(o.URL, *c, c.TLS, c.Wait.Timeout)
}

// Check implements deliver.BackEnd.
func (c *Config) Check(at config.Place, scope deliver.Scope) {
	c.Wait.Check(at)
	if c.TLS != nil {
		c.TLS.Check(at.Key("tls"))
	}
	if _, _, err := split(scope.URL); err != nil {
		at.Key("url").Failf("%v", err)
	}
	config.OneOf(at.Key("compression"), c.Compression, slices.Sorted(maps.Keys(codecs))...)
	if c.SASL == nil {
		return
	}
	at = at.Key("sasl")
	c.SASL.Mechanism = strings.ToUpper(c.SASL.Mechanism)
	config.OneOf(at.Key("mechanism"), c.SASL.Mechanism, slices.Sorted(maps.Keys(mechanisms))...)
	if c.SASL.Username == "" {
		at.Key("username").Failf("is required")
	}
	if c.SASL.Password == "" {
		at.Key("password").Failf("is required")
	}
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
		if broker = strings.TrimSpace(broker); !strings.Contains(broker, ":") || strings.HasSuffix(broker, "]") {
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
