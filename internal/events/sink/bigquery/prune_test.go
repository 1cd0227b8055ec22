package bigquery

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/events/sink"
	"hotpath/internal/events/sink/sinktest"
	"hotpath/internal/platform/config"
)

func TestAPruneTakesOnlyItsSourcesAndFailsIfItMayHaveMissedAnInputs(t *testing.T) {
	r := newRig(t)
	doc := config.New("", "", nil)
	r.config.Check(doc.Root(), sink.Scope{URL: r.options.URL, Sources: []string{"web"}, Chosen: []string{"web"}, HasInputs: true})
	require.NoError(t, doc.Err())
	d := r.open()
	require.NoError(t, d.Flush(t.Context(), sinktest.Add(d, sinktest.Stored(t, "relayed", track("m1", "Ping", "{}"))...)))

	done, err := r.last.Prune(t.Context(), sink.Conditions{Since: time.Unix(1, 0)})
	require.ErrorContains(t, err, "an input may have filled")
	assert.Contains(t, done.Skipped[0], "relayed")

	datasets, _, err := r.last.prunedDatasets(t.Context(), []string{"Web", "relayed"})
	require.NoError(t, err)
	assert.Equal(t, []string{"relayed"}, datasets, "Web is no name for the events of web")
}
