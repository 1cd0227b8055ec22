//go:build integration

package postgres

import (
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/events/sink"
	"hotpath/internal/platform/config"
)

// nameSource makes "web" the source of the sink's settings.
func (w *warehouse) nameSource(hasInputs bool) {
	doc := config.New("", "", nil)
	w.config.Check(doc.Root(), sink.Scope{URL: config.URL(w.URL), Sources: []string{"web"}, Chosen: []string{"web"}, HasInputs: hasInputs})
	require.NoError(w, doc.Err())
	w.reopen()
}

func prunes(w *warehouse) {
	w.nameSource(false)
	events := []string{
		`{"type":"track","event":"Ping","userId":"u","messageId":"track"}`,
		`{"type":"track","event":"ping","userId":"u","messageId":"lower","properties":{"name":"Ping"}}`,
		`{"type":"screen","name":"Ping","userId":"u","messageId":"screen"}`,
		`{"type":"identify","userId":"u","messageId":"traits","traits":{"name":"Ping"}}`,
	}
	w.send(events...)
	require.Empty(w, w.sendFrom("other", events...))
	prune := func(c sink.Conditions) sink.Erasure {
		done, err := w.sink.Sink.(sink.Pruner).Prune(w.Context(), c)
		require.NoError(w, err)
		return done
	}

	assert.Zero(w, prune(sink.Conditions{Sources: []string{"Web"}}).Events)
	assert.EqualValues(w, 2, prune(sink.Conditions{Events: []string{"Ping"}}).Events)
	w.expect("SELECT id FROM web.tracks UNION ALL SELECT id FROM web.ping", "lower", "lower")

	all := prune(sink.Conditions{Since: time.Unix(1, 0)})
	assert.EqualValues(w, 2, all.Events)
	assert.Contains(w, all.Skipped[0], `"other"`)
	w.expect("SELECT id FROM web.users", "u")

	w.nameSource(true)
	_, err := w.sink.Sink.(sink.Pruner).CountPrunable(w.Context(), sink.Conditions{Since: time.Unix(1, 0)})
	assert.ErrorContains(w, err, "an input may have filled")
	assert.EqualValues(w, 4, prune(sink.Conditions{Sources: []string{"other"}}).Events)
}
