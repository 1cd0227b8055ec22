package webhook

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/events/sink"
	"hotpath/internal/platform/config"
)

func TestAnEventCannotWriteSlacksMarkup(t *testing.T) {
	c := config.Defaults[Config]()
	c.Body = `{"text":"<@team> {{$.userId}}","alone":"{{$.userId}}","n":"{{$.n}}"}`
	e, err := newEncoder(c, "https://hooks.slack.com/services/x")
	require.NoError(t, err)
	body, err := e.encode([]sink.Record{{Line: []byte(`{"userId":"<!channel>&","n":1}`)}})
	require.NoError(t, err)
	assert.JSONEq(t, `{"text":"<@team> &lt;!channel&gt;&amp;","alone":"&lt;!channel&gt;&amp;","n":1}`, string(body))
}
