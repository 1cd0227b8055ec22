package warehouse

import (
	"errors"
	"maps"
	"slices"
)

// PrunedSchemas has those of the sources, or with none those in the settings. Any other may be that of another
// sink, which keeps its events for longer. schemaOf names the one that the sink writes a source's events to.
func (c *Config) PrunedSchemas(d *Dialect, sources []string, schemaOf func(source string) (string, error)) ([]string, error) {
	own, err := c.OwnSchemas(d)
	if err != nil {
		return nil, err
	}
	own = slices.AppendSeq(own, maps.Values(c.Schemas))
	var schemas []string
	if len(sources) == 0 {
		schemas = own
	}
	for _, source := range sources {
		schema, err := schemaOf(source)
		if err != nil {
			return nil, err
		}
		// "Web" would have the schema of "web", and is no name for its events.
		if !slices.Contains(own, schema) || c.SourceOf(d, schema) == source {
			schemas = append(schemas, schema)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(schemas))), nil
}

// CheckUnpruned fails a prune that has passed over so many schemas, if they may be this sink's after all.
func (c *Config) CheckUnpruned(schemas int) error {
	if c.hasInputs && schemas > 0 {
		return errors.New("an input may have filled the schemas that were not touched; name their sources in ingest.sources, or with --source")
	}
	return nil
}
