package warehouse

import (
	"fmt"
	"maps"
	"slices"

	"github.com/prometheus/client_golang/prometheus"

	"hotpath/internal/events/sink"
	"hotpath/internal/platform/config"
)

// Config has the settings that every warehouse has.
type Config struct {
	// Schemas maps a source to its schema, or its dataset in BigQuery, as in `{web: website}`. The default is the
	// source's name in snake case. Two sources cannot share one.
	Schemas map[string]string `yaml:"schemas"`
	// MaxColumns is how wide new properties may make a table, not counting the columns that it had before Hotpath.
	// Further values go in `_extra`. It is from 10 to 1,580 in Postgres, and to 9,950 in BigQuery.
	MaxColumns int `yaml:"max_columns"`
	// MaxTables is how many tables of events a schema may have besides the fixed ones, from 0 to 10,000. The
	// properties of further events go in `tracks._extra`.
	MaxTables int `yaml:"max_tables"`
	// DeclaredNames lets a reload notice that the names in the sources' plans have changed.
	DeclaredNames config.Fingerprint `diff:"(its sources' plans)"`

	// sources are those whose events the sink was set up to get.
	sources []string
	// hasInputs says that the sink may write schemas that the settings do not lead to.
	hasInputs bool
	// declared has their declared names, by schema.
	declared map[string][]sink.Declared
}

// SetDefaults implements config.Defaulter.
func (c *Config) SetDefaults() {
	c.MaxColumns = 300
	c.MaxTables = 500
}

// Check validates the settings in the group at `at`.
func (c *Config) Check(at config.Place, scope sink.Scope, d *Dialect) {
	c.sources, c.hasInputs, c.declared = scope.Chosen, scope.HasInputs, map[string][]sink.Declared{}
	config.Between(at.Key("max_columns"), c.MaxColumns, 10, d.MaxNumbered)
	config.Between(at.Key("max_tables"), c.MaxTables, 0, 10_000)

	at = at.Key("schemas")
	mapped := slices.Sorted(maps.Keys(c.Schemas))
	for _, source := range mapped {
		scope.CheckSource(at.Key(source), source)
	}
	owners := map[string]string{}
	for _, source := range slices.Concat(mapped, c.sources) {
		schema, err := c.SchemaOf(d, source)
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

// ColumnsAdded is the metric that every warehouse has.
func ColumnsAdded(o sink.OpenOptions) prometheus.Counter {
	return o.Counter("hotpath_sink_columns_added_total", "Columns added to a warehouse's tables.")
}

// NewPlanner returns a planner that keeps to the settings.
func (c *Config) NewPlanner(d *Dialect, catalog Catalog, o sink.OpenOptions) Planner {
	return Planner{
		Dialect: d, Catalog: catalog, MaxColumns: c.MaxColumns, MaxTables: c.MaxTables,
		Declared: c.declared, Findings: NewFindings(o.Name, d, o.Log),
	}
}

// SchemaOf names the schema for a source, which old events may have without its being in the settings.
func (c *Config) SchemaOf(d *Dialect, source string) (string, error) {
	schema, mapped := c.Schemas[source]
	if !mapped {
		schema = d.Identifier(source)
		for _, other := range slices.Sorted(maps.Keys(c.Schemas)) {
			if c.Schemas[other] == schema {
				return "", sharedSchemaError(other, source, schema)
			}
		}
	}
	if err := d.CheckSchema(schema); err != nil {
		return "", fmt.Errorf("the source %.70q cannot have the schema %.70q; in `schemas`, %w", source, schema, err)
	}
	return schema, nil
}

// SourceOf is the inverse of SchemaOf. A schema that the settings do not lead to stands for its source.
func (c *Config) SourceOf(d *Dialect, schema string) string {
	for _, source := range slices.Concat(c.sources, slices.Sorted(maps.Keys(c.Schemas))) {
		if own, err := c.SchemaOf(d, source); err == nil && own == schema {
			return source
		}
	}
	return schema
}

// OwnSchemas lists the schemas of the sink's sources, in order.
func (c *Config) OwnSchemas(d *Dialect) (schemas []string, err error) {
	for _, source := range c.sources {
		schema, err := c.SchemaOf(d, source)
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
