// Package redis reads live documents from Redis strings and hashes, and hears of their changes on a
// channel. All documents on one server share one connection for reads, and one for each channel.
package redis

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	goredis "github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"
	"github.com/redis/go-redis/v9/maintnotifications"

	"hotpath/internal/live"
	"hotpath/internal/platform/config"
	"hotpath/internal/platform/post"
)

// The library has one logger, which would repeat on standard error what Read returns.
var silenceLibrary = sync.OnceFunc(logging.Disable)

// Config has the settings that go with a redis:// or rediss:// URL.
type Config struct {
	Key        string `yaml:"key"`
	JSONValues bool   `yaml:"json_values"`
	// Channel carries the names of documents that have changed.
	Channel string `yaml:"channel"`
}

// Check implements [live.BackEnd].
func (c *Config) Check(at config.Place, scope live.Scope) {
	scope.CheckNoneIn(at, string(scope.URL))
	_, err := parseURL(scope.URL)
	if err != nil {
		at.Key("url").Failf("%v", err)
	}
	if c.Key == "" {
		at.Key("key").Failf("is required: the name of a Redis string or hash")
	}
	scope.CheckAllIn(at.Key("key"), c.Key)
	if scope.IsIn(c.Channel) {
		at.Key("channel").Failf("takes no parameter: there is one channel, and each message on it is the name of a document")
	}
}

func parseURL(u config.URL) (*goredis.Options, error) {
	o, err := goredis.ParseURL(string(u))
	if err != nil { // It may quote a piece of the password.
		return nil, fmt.Errorf("%q must be like redis://user:password@host:6379/0, with special characters in the password percent-encoded", u)
	}
	return o, nil
}

// redact takes out what a server has repeated of our commands, the first of which has the password.
func redact(err error) error {
	if err == nil {
		return nil
	}
	message, _, repeatsArguments := strings.Cut(err.Error(), ", with args beginning with")
	if repeatsArguments {
		return errors.New(message)
	}
	return post.Redact(err) // The library too quotes what it cannot parse.
}

// An address is a server and how long to wait for it. Those that differ share no connection.
type address struct {
	url     config.URL
	timeout time.Duration
}

// newClient connects on its first command.
func (a address) newClient() (*goredis.Client, error) {
	o, err := parseURL(a.url)
	if err != nil {
		return nil, err
	}
	silenceLibrary()
	// The next interval is the retry, and the read's context is the only clock.
	o.PoolSize, o.MaxRetries, o.DialerRetries = 1, -1, 1
	o.ContextTimeoutEnabled, o.DialTimeout, o.ReadTimeout, o.WriteTimeout = true, a.timeout, a.timeout, a.timeout
	o.DisableIdentity = true
	o.MaintNotificationsConfig = &maintnotifications.Config{Mode: maintnotifications.ModeDisabled}
	return goredis.NewClient(o), nil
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
