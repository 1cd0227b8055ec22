package event_test

import (
	"bytes"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/events/event"
)

// A multiplier makes a hundred more of each event, and has only so much memory to give.
type multiplier struct{ made, free int }

func (m *multiplier) Run(e *event.Event, _ event.IDs) (extra [][]byte) {
	for range 100 {
		extra, m.made = append(extra, bytes.Clone(e.Line)), m.made+len(e.Line)
	}
	return extra
}

func (m *multiplier) Reserve(size int) bool {
	m.free -= size
	return m.free >= 0
}

func TestStepsStopOnceTheirEventsHaveNoMemory(t *testing.T) {
	one := `{"type":"page","userId":"u","name":"` + strings.Repeat("x", 1000) + `"}`
	build := func(steps *multiplier) ([]event.Event, error) {
		var p event.Parser
		require.NoError(t, p.Scan([]byte(`{"batch":[`+strings.Repeat(one+",", 99)+one+`]}`), true))
		events, _, err := p.Build(nil, &event.Arrival{Source: "web", Steps: steps})
		assert.LessOrEqual(t, p.Overflow(), 0)
		return events, err
	}
	short := &multiplier{free: 1 << 20}
	_, err := build(short)
	require.ErrorIs(t, err, event.ErrNoMemory)
	assert.Less(t, short.made, 1<<20)

	events, err := build(&multiplier{free: 32 << 20})
	require.NoError(t, err)
	assert.Len(t, events, 100*101)
}
