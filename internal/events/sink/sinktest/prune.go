package sinktest

import (
	"fmt"
	"slices"
	"time"

	"github.com/stretchr/testify/require"

	"hotpath/internal/events/sink"
	"hotpath/internal/testbed"
)

// pruner is nil for a sink that cannot be pruned.
func (t *trial) pruner() sink.Pruner {
	if t.Pruner != nil {
		return t.Pruner
	}
	pruner, _ := t.sink.Sink.(sink.Pruner)
	require.True(t, pruner != nil || t.sink.Eraser == nil, "a sink that can be erased from can be pruned")
	return pruner
}

func (t *trial) prunes() {
	pruner := t.pruner()
	if pruner == nil {
		t.Skip("the sink cannot be pruned")
	}
	// Each batch has one hour's events, and a name as a command's, since an archive changes no other file.
	start := time.Date(2026, time.January, 31, 22, 0, 0, 0, time.UTC)
	at := func(hours, millis int) time.Time {
		return start.Add(time.Duration(hours)*time.Hour + time.Duration(millis)*time.Millisecond)
	}
	var left []string
	for hour := range 4 {
		var lines []string
		for millis := range 3 {
			kind := `"type":"track","event":"Signed Up"`
			if millis == 1 {
				kind = `"type":"page"`
			}
			id := fmt.Sprint(hour, ".", millis)
			left = append(left, id)
			lines = append(lines, fmt.Sprintf(`{%s,"userId":"u","messageId":%q,"timestamp":"2020-01-01T00:00:00.000Z","receivedAt":%q,"sourceName":"web"}`,
				kind, id, at(hour, millis).Format("2006-01-02T15:04:05.000Z")))
		}
		batch := AddReceived(t.sink, at(hour, 0), lines)
		batch.Name = fmt.Sprintf("20260131T220000.000Z-test-%016x-%06d", time.Now().UnixNano(), hour)
		require.NoError(t, t.sink.Flush(t.Context(), batch))
	}

	received := func() []string { return slices.Sorted(slices.Values(testbed.MessageIDs(t.Received()))) }
	for _, step := range []struct {
		sink.Conditions
		gone []string
	}{
		{sink.Conditions{Until: at(9, 0), Sources: []string{"ios"}}, nil},
		{sink.Conditions{Events: []string{"signed_up", "page", `it's \`}}, nil},
		{sink.Conditions{Since: at(3, 1), Until: at(3, 2)}, []string{"3.1"}},
		{sink.Conditions{Since: at(2, 2), Sources: []string{"ios", "web"}, Events: []string{"Signed Up"}}, []string{"2.2", "3.0", "3.2"}},
		{sink.Conditions{Until: at(2, 1)}, []string{"0.0", "0.1", "0.2", "1.0", "1.1", "1.2", "2.0"}},
		{sink.Conditions{Until: at(2, 1)}, nil},
	} {
		counted, err := pruner.CountPrunable(t.Context(), step.Conditions)
		require.NoError(t, err)
		require.EqualValues(t, len(step.gone), counted.Events, "%+v", step)
		require.Equal(t, left, received(), "a count deletes nothing")

		done, err := pruner.Prune(t.Context(), step.Conditions)
		require.NoError(t, err)
		require.EqualValues(t, len(step.gone), done.Events, "%+v", step)
		left = slices.DeleteFunc(left, func(id string) bool { return slices.Contains(step.gone, id) })
		require.Equal(t, left, received(), "%+v", step)
	}
}
