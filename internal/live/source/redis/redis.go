// Package redis reads live documents from Redis strings and hashes, and hears of their changes on a
// channel. All documents on one server share one connection for reads, and one for each channel.
package redis

import (
	"context"
	"time"

	"hotpath/internal/live"
	"hotpath/internal/platform/config"
	"hotpath/internal/platform/redisclient"
)

// Config has the settings that go with a redis:// or rediss:// URL.
type Config struct {
	// Key is the Redis string or hash that holds the document. It is required.
	Key string `yaml:"key"`
	// JSONValues embeds each value of a hash that is valid JSON as JSON. By default all are strings.
	JSONValues bool `yaml:"json_values"`
	// Channel is a Redis channel on which the names of changed documents are published.
	Channel string `yaml:"channel"`
}

// Check implements [live.BackEnd].
func (c *Config) Check(at config.Place, scope live.Scope) {
	scope.CheckNoneIn(at, string(scope.URL))
	redisclient.CheckURL(at.Key("url"), scope.URL)
	if c.Key == "" {
		at.Key("key").Failf("is required: the name of a Redis string or hash")
	}
	scope.CheckAllIn(at.Key("key"), c.Key)
	if scope.IsIn(c.Channel) {
		at.Key("channel").Failf("takes no parameter: there is one channel, and each message on it is the name of a document")
	}
}

// Location implements [live.Locator].
func (c *Config) Location(url config.URL) string { return string(url) + " " + c.Key }

// An address is a server and how long to wait for it. Those that differ share no connection.
type address struct {
	url     config.URL
	timeout time.Duration
}

// Open implements [live.BackEnd].
func (c *Config) Open(_ context.Context, o live.OpenOptions) (live.Source, error) {
	server := address{o.URL, o.Timeout}
	shared, release, err := live.Share(o.Clients, server, server.openPipeline)
	if err != nil {
		return nil, err
	}
	s := &source{Config: c, pipeline: shared, release: release}
	if c.Channel == "" {
		return s, nil
	}
	return &announcer{source: s, clients: o.Clients, topic: topic{server, c.Channel}}, nil
}

type source struct {
	*Config
	pipeline *pipeline
	release  func()
}

func (s *source) Reader(p live.Parameters) live.Reader {
	return &reader{source: s, key: p.Fill(s.Key)}
}

// MaxReads lets one batch gather while another is on its way.
func (*source) MaxReads() int { return 2 * maxBatch }

func (s *source) Close() { s.release() }
