package clickhouse

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/url"
	"strings"

	"hotpath/internal/events/sink"
	"hotpath/internal/platform/config"
	"hotpath/internal/platform/tlsclient"
)

// Config has the settings of a clickhouse:// sink.
type Config struct {
	Wait sink.Timeout `yaml:",inline"`
}

// Check implements sink.BackEnd.
func (c *Config) Check(at config.Place, scope sink.Scope) {
	c.Wait.Check(at)
	if _, err := parseAddress(scope.URL); err != nil {
		at.Key("url").Failf("%v", err)
	}
}

// Traits implements sink.BackEnd.
func (*Config) Traits() sink.Traits { return sink.Traits{} }

// Open implements sink.BackEnd.
func (c *Config) Open(_ context.Context, o sink.OpenOptions) (sink.Sink, error) {
	return c.open(o, nil)
}

// SecureConfig is Config for a clickhouses:// URL.
type SecureConfig struct {
	Config `yaml:",inline"`
	// TLS is for a server with a private authority, or one that asks for a client certificate. A sink that has it
	// ignores `HTTPS_PROXY`.
	TLS *tlsclient.Config `yaml:"tls"`
}

// Check implements sink.BackEnd.
func (c *SecureConfig) Check(at config.Place, scope sink.Scope) {
	c.Config.Check(at, scope)
	if c.TLS != nil {
		c.TLS.Check(at.Key("tls"))
	}
}

// Open implements sink.BackEnd.
func (c *SecureConfig) Open(_ context.Context, o sink.OpenOptions) (sink.Sink, error) {
	return c.open(o, c.TLS)
}

func (c *Config) open(o sink.OpenOptions, trust *tlsclient.Config) (sink.Sink, error) {
	address, err := parseAddress(o.URL)
	if err != nil {
		return nil, err
	}
	return newSink(address, trust, c.Wait.Timeout, o), nil
}

// An address is a sink's URL taken apart.
type address struct {
	// server is the URL of the HTTP interface, with the login.
	server   url.URL
	database string
}

func parseAddress(u config.URL) (address, error) {
	parsed, err := u.Parse()
	if err != nil {
		return address{}, err
	}
	database := strings.Trim(parsed.Path, "/")
	hasMore := parsed.RawQuery != "" || parsed.Fragment != "" || strings.Contains(database, "/")
	if parsed.Hostname() == "" || hasMore {
		return address{}, errors.New("must look like clickhouse://user:password@host:8123/database, with nothing after the database")
	}

	scheme, port := "http", "8123"
	if u.Scheme() == "clickhouses" {
		scheme, port = "https", "8443"
	}
	host := net.JoinHostPort(parsed.Hostname(), cmp.Or(parsed.Port(), port))
	server := url.URL{Scheme: scheme, User: parsed.User, Host: host, Path: "/"}
	return address{server: server, database: cmp.Or(database, "default")}, nil
}
