package webhook_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"hotpath/internal/events/sink"
)

func TestAPreviewShowsEachRequestWithoutItsSecrets(t *testing.T) {
	const url = "http://127.0.0.1:1/hook?token=HUSH-url"
	c, err := load(url, `{method: PUT, headers: {X-Team: HUSH-header}, body: {api_key: HUSH-body, text: "{{$.event}} came"}}`)
	require.NoError(t, err)
	records := []sink.Record{{Line: []byte(`{"userId":"u","event":"Paid"}`)}, {Line: []byte(`{"userId":"u","event":"Left"}`)}}
	var shown []string
	require.NoError(t, c.Preview(t.Context(), sink.OpenOptions{URL: url}, records, func(line []byte) error {
		assert.NotContains(t, string(line), "HUSH")
		shown = append(shown, gjson.GetBytes(line, "[method,body.text]").Raw)
		return nil
	}))
	assert.Equal(t, []string{`["PUT","Paid came"]`, `["PUT","Left came"]`}, shown)
}
