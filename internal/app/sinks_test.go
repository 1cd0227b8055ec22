package app

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/events/sink/webhook"
)

func loadOneSink(t *testing.T, settings string) (*Config, error) {
	t.Setenv("HOTPATH_CONFIG", "ingest: {sinks: [{name: out, "+settings+"}]}")
	return Load("")
}

func TestASinksMistakesAreNamedWithoutItsSecrets(t *testing.T) {
	for settings, want := range map[string]string{
		`url: "kafka://a:9092"`:                                 "with a topic",
		`url: "kafka://a:x/events"`:                             `the broker "a:x"`,
		`url: "kafka://ann:hush@a/events"`:                      "`sasl`",
		`url: "kafka://a/events", sasl: {password: hush}`:       "sasl.mechanism",
		`url: "kafka://a/events", tls: {cert: c.pem}`:           "both cert and key",
		`url: "kafka://a/events", tls: {ca: absent.pem}`:        "cannot read the ca",
		`url: "kafka://a/events", roll_age: 1s`:                 "file:// or iceberg:// or iceberg+http:// or s3://, and this url is kafka://",
		`url: "kinesis://127.0.0.1:4567/events"`:                "`endpoint`",
		`url: "http://127.0.0.1/", tls: {}`:                     "is for clickhouses:// or https:// or",
		`url: "http://127.0.0.1/", secret: "hush!"`:             "whsec_",
		`url: "http://127.0.0.1/", headers: {webhook-id: hush}`: "sets itself",
	} {
		_, err := loadOneSink(t, settings)
		if assert.ErrorContains(t, err, want, settings) {
			assert.NotContains(t, err.Error(), "hush")
		}
	}
}

func TestSegmentsOwnAddressImpliesItsFormatAndLimit(t *testing.T) {
	c, err := loadOneSink(t, `url: "https://key:@api.segment.io/v1/batch"`) // Loading connects to nothing.
	require.NoError(t, err)
	assert.Equal(t, webhook.FormatSegment, c.Ingest.Sinks[0].BackEnd.(*webhook.SecureConfig).Format)
	assert.EqualValues(t, 32_000, c.Ingest.Sinks[0].BackEnd.(*webhook.SecureConfig).MaxEventSize)
}

func TestASinkWithSlowCommitsCannotBeRequiredUnderAckSinks(t *testing.T) {
	const settings = `ingest: {ack: sinks, sinks: [{name: files, url: "file://events"}, {name: lake, url: "iceberg://c/a/events", required: %t}]}`
	t.Setenv("HOTPATH_CONFIG", fmt.Sprintf(settings, true))
	_, err := Load("")
	require.ErrorContains(t, err, "give it required: false")
	t.Setenv("HOTPATH_CONFIG", fmt.Sprintf(settings, false))
	_, err = Load("")
	require.NoError(t, err)

	t.Setenv("HOTPATH_CONFIG", `ingest: {ack: sinks, inputs: [{name: edge, url: "kafka://b/events"}], sinks: [{name: lake, url: "iceberg://c/a/events"}]}`)
	_, err = Load("")
	require.NoError(t, err, "a loader has no requests, and its offsets must wait for the sink")
}
