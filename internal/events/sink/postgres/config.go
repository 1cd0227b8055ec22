package postgres

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"hotpath/internal/events/sink"
	"hotpath/internal/platform/config"
	"hotpath/internal/platform/tlsclient"
)

// Config has a Postgres sink's own settings.
type Config struct {
	// Schemas maps a source to its schema, where that is not the source's own name.
	Schemas map[string]string `yaml:"schemas"`
	// MaxColumns is how wide events may make a table.
	MaxColumns int `yaml:"max_columns"`
	// MaxTables is how many tables a schema may have besides the fixed ones.
	MaxTables int `yaml:"max_tables"`
	// TLS takes the place of the URL's sslmode and its files.
	TLS  *tlsclient.Config `yaml:"tls"`
	Wait sink.Timeout      `yaml:",inline"`

	// sources are those whose events the sink was set up to get.
	sources []string
	// declared has their declared names, by schema.
	declared map[string][]sink.Declared
	// DeclaredNames lets a reload notice that those have changed.
	DeclaredNames config.Fingerprint `diff:"(its sources' plans)"`
}

// SetDefaults implements config.Defaulter.
func (c *Config) SetDefaults() {
	c.MaxColumns = 300
	c.MaxTables = 500
}

// Traits implements sink.BackEnd.
func (*Config) Traits() sink.Traits { return sink.Traits{Warehouse: true} }

// Open implements sink.BackEnd.
func (c *Config) Open(_ context.Context, o sink.OpenOptions) (sink.Sink, error) {
	return New(*c, o), nil
}

// Check implements sink.BackEnd.
func (c *Config) Check(at config.Place, scope sink.Scope) {
	c.sources, c.declared = scope.Chosen, map[string][]sink.Declared{}
	c.Wait.Check(at)
	config.Between(at.Key("max_columns"), c.MaxColumns, 10, dialect.MaxNumbered)
	config.Between(at.Key("max_tables"), c.MaxTables, 0, 10_000)
	if c.TLS != nil {
		c.TLS.Check(at.Key("tls"))
	}
	if _, err := parseURL(scope.URL); err != nil {
		at.Key("url").Failf("%v", err)
	}

	at = at.Key("schemas")
	mapped := slices.Sorted(maps.Keys(c.Schemas))
	for _, source := range mapped {
		config.OneOf(at.Key(source), source, scope.Sources...)
	}
	owners := map[string]string{}
	for _, source := range slices.Concat(mapped, c.sources) {
		schema, err := c.schemaOf(source)
		owner, taken := owners[schema]
		switch {
		case err != nil:
			at.Key(source).Failf("%v", err)
		case taken && owner != source:
			at.Key(source).Failf("%v", sharedSchemaError(owner, source, schema))
		}
		owners[schema] = source
		c.declared[schema] = scope.Declared[source]
	}
	maps.DeleteFunc(c.declared, func(_ string, names []sink.Declared) bool { return len(names) == 0 })
	c.DeclaredNames = config.FingerprintOf(fmt.Sprintf("%#v", c.declared))
}

// schemaOf names the schema for a source, which old events may have without its being in the settings.
func (c *Config) schemaOf(source string) (string, error) {
	schema, mapped := c.Schemas[source]
	if !mapped {
		schema = dialect.Identifier(source)
		for _, other := range slices.Sorted(maps.Keys(c.Schemas)) {
			if c.Schemas[other] == schema {
				return "", sharedSchemaError(other, source, schema)
			}
		}
	}
	malformed := schema == "" || len(schema) > dialect.MaxNameSize || strings.ContainsRune(schema, 0)
	if malformed || strings.HasPrefix(schema, "pg_") || schema == "information_schema" {
		return "", fmt.Errorf("the source %.70q cannot have the schema %.70q; in `schemas`, give it a name of 1 to %d bytes that Postgres does not reserve", source, schema, dialect.MaxNameSize)
	}
	return schema, nil
}

// schemas lists the schemas of the sink's sources.
func (c *Config) schemas() (schemas []string, err error) {
	for _, source := range c.sources {
		schema, err := c.schemaOf(source)
		if err != nil {
			return nil, err
		}
		schemas = append(schemas, schema)
	}
	slices.Sort(schemas)
	return slices.Compact(schemas), nil
}

func sharedSchemaError(one, other, schema string) error {
	return fmt.Errorf("the sources %q and %q would share the schema %q; give one of them another in `schemas`", one, other, schema)
}
