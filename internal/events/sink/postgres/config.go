package postgres

import (
	"context"

	"hotpath/internal/events/sink"
	"hotpath/internal/events/sink/warehouse"
	"hotpath/internal/platform/config"
	"hotpath/internal/platform/tlsclient"
)

// Config has a Postgres sink's own settings.
type Config struct {
	Layout warehouse.Config `yaml:",inline"`
	// TLS requires encryption and verifies the server, whatever the URL's `sslmode` and its files are. `tls: {}`
	// trusts the system's authorities.
	TLS  *tlsclient.Config `yaml:"tls"`
	Wait sink.Timeout      `yaml:",inline"`
}

// Traits implements sink.BackEnd.
func (*Config) Traits() sink.Traits { return sink.Traits{Warehouse: true} }

// Open implements sink.BackEnd.
func (c *Config) Open(_ context.Context, o sink.OpenOptions) (sink.Sink, error) {
	return New(*c, o), nil
}

// Check implements sink.BackEnd.
func (c *Config) Check(at config.Place, scope sink.Scope) {
	c.Layout.Check(at, scope, dialect)
	c.Wait.Check(at)
	if c.TLS != nil {
		c.TLS.Check(at.Key("tls"))
	}
	if _, err := parseURL(scope.URL); err != nil {
		at.Key("url").Failf("%v", err)
	}
}

func (c *Config) schemaOf(source string) (string, error) { return c.Layout.SchemaOf(dialect, source) }
func (c *Config) sourceOf(schema string) string          { return c.Layout.SourceOf(dialect, schema) }
func (c *Config) schemas() ([]string, error)             { return c.Layout.OwnSchemas(dialect) }
