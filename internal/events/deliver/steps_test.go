package deliver_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/events/deliver"
	"hotpath/internal/events/event"
	"hotpath/internal/events/ingest/store"
	"hotpath/internal/events/spool"
	"hotpath/internal/events/step"
	"hotpath/internal/events/step/filter"
	"hotpath/internal/platform/config"
	"hotpath/internal/platform/disk/disktest"
)

func withSteps(t *testing.T, d *destination, list string) *destination {
	doc := config.New("", "", nil)
	d.Steps = nil
	require.NoError(t, doc.Decode([]byte(list), &d.Steps))
	d.Steps.Check(doc.Root(), "sink", step.Scope{AtSink: true})
	require.NoError(t, doc.Err())
	return d
}

func storedLine(name string) event.Line {
	return fmt.Appendf(nil, `{"type":"track","event":%q,"userId":"u","messageId":%[1]q,"properties":{"email":"e","pad":"%01000d"},`+
		`"timestamp":"2000-01-01T00:00:00.000Z","receivedAt":"2000-01-01T00:00:00.000Z","sourceName":"web"}`, name, 0)
}

// put stores lines as intake does.
func (n *node) put(lines ...event.Line) {
	var records []spool.Record
	for _, line := range lines {
		records = append(records, spool.Record{Time: time.Now().UnixMilli(), Data: line})
	}
	local, err := store.NewLocal(n.spool, 0, nil)
	require.NoError(n.t, err)
	_, refusal := local.Put(records)
	require.Nil(n.t, refusal)
}

func TestARepeatedBatchKeepsItsNameWhateverTheStepsLeaveOfIt(t *testing.T) {
	inBubble(t, "its first and last events are discarded after a crash", func(t *testing.T) {
		d := newArchive("d")
		d.policy.Linger = time.Minute
		d.fail(errDown)
		n := start(t, disktest.New(), d)
		for _, name := range []string{"a", "b", "c"} {
			n.put(storedLine(name))
			time.Sleep(time.Second)
		}
		time.Sleep(time.Minute)
		fs := n.crash()
		require.NotEmpty(t, d.names)

		d.fail(nil)
		start(t, fs, withSteps(t, d, "[{unless: {event: b}, discard: true}]"))
		assert.Equal(t, []string{"b"}, d.got())
		assert.Len(t, slices.Compact(d.names), 1)
	})
}

func TestADestinationKeepsItsOwnStepsThroughAReload(t *testing.T) {
	backlog := func(t *testing.T) (*node, *destination) {
		old := withSteps(t, slow(t), "[{set: {properties.old: 1}}, {move: {properties.email: properties.contact}}]")
		n := start(t, disktest.New(), old)
		n.put(storedLine("a"), storedLine("b"), storedLine("c"), storedLine("d"))
		time.Sleep(1500 * time.Millisecond)
		return n, old
	}
	inBubble(t, "and the next has only its own", func(t *testing.T) {
		n, old := backlog(t)
		next := withSteps(t, old.moved(), "[{set: {properties.new: 1}}]")
		n.reload(next)
		n.put(storedLine("e"))
		time.Sleep(time.Minute)
		assert.Equal(t, []int{4, 4, 0}, []int{old.having("old"), old.having("contact"), old.having("new")})
		assert.Equal(t, []int{0, 1}, []int{next.having("old"), next.having("new")})
	})
	inBubble(t, "but for a move out of a new rule's reach", func(t *testing.T) {
		n, old := backlog(t)
		n.reload(dropping(t, withSteps(t, old.moved(), "[]"), "properties.email"))
		time.Sleep(time.Minute)
		assert.Equal(t, []int{4, 2, 0}, []int{old.having("old"), old.having("contact"), old.having("email")})
	})
}

func TestOnlyABlockWithABlockedEventIsRead(t *testing.T) {
	inBubble(t, "by an archive whose settings know of no blocking", func(t *testing.T) {
		n, archive, blocked := openSpool(t, disktest.New()), new(shelf), new(shelf)
		var lines []event.Line
		for i := range 1000 {
			lines = append(lines, storedLine(fmt.Sprint(i)))
		}
		lines[300] = lines[300].AppendBlocked(nil, "why")
		n.put(lines...)
		o := n.options()
		o.Sinks = []deliver.Config{
			{Name: "archive", BackEnd: archive.backEnd(t, true)},
			{Name: "blocked", BackEnd: blocked.backEnd(t, true), Filter: filter.Config{Blocked: true}},
		}
		var err error
		n.Service, err = deliver.Start(o)
		require.NoError(t, err)
		time.Sleep(time.Minute)
		n.Stop(t.Context())

		assert.Equal(t, [][]string{{string(lines[300])}}, blocked.lines)
		assert.Len(t, slices.Concat(archive.lines...), 999)
		assert.False(t, strings.Contains(fmt.Sprint(archive.lines), "_blocked"))
		assert.GreaterOrEqual(t, archive.joined, 2)
	})
}
