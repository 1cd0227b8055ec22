package docs_test

import (
	"strings"
	"testing"

	"github.com/goccy/go-yaml"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/app"
	"hotpath/internal/cli"
	"hotpath/internal/testbed"
	"hotpath/internal/tools/reference"
)

const schemaFile = "docs/reference/hotpath.schema.json"

func TestTheReferenceOfSettingsIsCurrent(t *testing.T) {
	t.Setenv("PORT", "")
	settings, comments := app.Settings(), &reference.Comments{Root: testbed.Path(".")}
	page, err := reference.Settings(settings, comments)
	assert.NoError(t, err)
	testbed.RequireCurrent(t, "docs/reference/settings.md", page)
	for _, row := range []string{"`ingest.sinks[].sasl.password` | text |", "`shutdown_timeout` | duration | `25s` |", "`ingest.sources[].steps[].move` |"} {
		assert.Contains(t, page, "\n| "+row)
	}

	schema, err := reference.Schema(settings, comments)
	require.NoError(t, err)
	testbed.RequireCurrent(t, schemaFile, schema)
}

func TestTheReferenceOfCommandsIsCurrent(t *testing.T) {
	page := reference.Commands(cli.Commands(t.Context(), nil))
	testbed.RequireCurrent(t, "docs/reference/commands.md", page)
	assert.Contains(t, page, "\n## hotpath plan init\n")
}

func TestTheSchemaTakesEveryExampleAndRefusesMistakes(t *testing.T) {
	schema, err := jsonschema.NewCompiler().Compile(testbed.Path(schemaFile))
	require.NoError(t, err)
	validate := func(settings string) error {
		asJSON, err := yaml.YAMLToJSON([]byte(settings))
		require.NoError(t, err, settings)
		value, err := jsonschema.UnmarshalJSON(strings.NewReader(string(asJSON)))
		require.NoError(t, err)
		return schema.Validate(value)
	}
	for path, text := range pages(t) {
		for _, block := range yamlBlock.FindAllStringSubmatch(text, -1) {
			assert.NoError(t, validate(block[1]), "%s:\n%s", path, block[1])
		}
	}
	for _, mistake := range []string{"lisen: x", "drain_delay: soon", "access_log: maybe", "ingest: {sinks: [{sasl: {pasword: x}}]}", "ingest: {sinks: x}"} {
		assert.Error(t, validate(mistake), mistake)
	}
}
