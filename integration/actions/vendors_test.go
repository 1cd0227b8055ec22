//go:build integration

package actions

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/events/sink/sinktest"
	"hotpath/internal/testbed"
)

// markedEvent has its mark wherever a mapping may look.
func markedEvent(kind string, user int, mark string) string {
	values := fmt.Sprintf(`{"mark":%q,"email":"user-%d@example.com","url":"https://example.com/","objectAttributes":{"mark":%[1]q}}`, mark, user)
	return fmt.Sprintf(`{"type":%q,"userId":"user-%d","anonymousId":"device-%[2]d","messageId":"id-%[3]x","groupId":"acme","event":"Done","name":"Home",`+
		`"timestamp":"2026-01-02T03:04:05.000Z","receivedAt":"2026-01-02T03:04:06.000Z","context":{"page":{"url":"https://example.com/"}},"%[4]s":%[5]s}`,
		kind, user, strings.ReplaceAll(mark, "-", ""), map[bool]string{true: "properties", false: "traits"}[kind == "track" || kind == "page"], values)
}

// visits has each of four users identified, put in a group, and then viewing and doing something.
func visits(round int) (events, marks []string) {
	for _, kind := range []string{"identify", "group", "page", "track"} {
		for user := range 4 {
			marks = append(marks, fmt.Sprintf("mark-%s-%d-%d", kind, round, user))
			events = append(events, markedEvent(kind, user, marks[len(marks)-1]))
		}
	}
	return events, marks
}

func marksOf(user int, marks []string) []string {
	return slices.DeleteFunc(slices.Clone(marks), func(mark string) bool { return !strings.HasSuffix(mark, fmt.Sprint("-", user)) })
}

func TestEachVendorGetsItsRequestsThroughAnOutageAKillAndARefusal(t *testing.T) {
	t.Parallel()
	for _, v := range vendors {
		t.Run(v.name, func(t *testing.T) {
			t.Parallel()
			s := startStandIn(t, v)
			h := testbed.StartHotpath(t, v.sink(s.URL, key))
			s.with(func() { s.down = true })
			events, marks := visits(0)
			for i := range 100 { // more than a batch of most
				marks = append(marks, fmt.Sprintf("mark-track-%d-0", 100+i))
				events = append(events, markedEvent("track", 0, marks[len(marks)-1]))
			}
			h.Send(slices.Insert(events, 20, markedEvent("track", 0, poison))...)
			h.WaitFor("the outage to be reported", func() bool { return h.Metric(`hotpath_sink_up{`) == 0 })
			s.with(func() { s.down = false })
			h.WaitFor("events to arrive", func() (some bool) {
				s.with(func() { some = len(s.marks) > 0 })
				return some
			})
			events, more := visits(1)
			h.Send(events...)
			log := h.Output()
			h.Kill()
			awaitDelivery(h.Start())

			s.with(func() {
				for user := range 4 {
					assert.Equal(t, marksOf(user, slices.Concat(marks, more)), marksOf(user, sinktest.FirstOfEach(s.marks)))
				}
				batches := slices.Contains([]string{"mixpanel", "posthog", "customerio", "braze"}, v.name)
				assert.Equal(t, batches, s.largest >= 10)
			})
			aside := setAside(t, h, "out")
			require.Len(t, aside, 1)
			assert.Regexp(t, `a value is not allowed.*`+poison, aside[0])
			assert.NotContains(t, log+h.Output()+aside[0], key)
		})
	}
}

func TestAWrongKeyIsAnOutage(t *testing.T) {
	t.Parallel()
	for _, v := range vendors {
		settings, err := load(t, v.sink(startStandIn(t, v).URL, "hushButWrong0123"))
		require.NoError(t, err)
		out := open(t, settings)
		err = out.Flush(t.Context(), sinktest.Add(out, markedEvent("track", 0, "mark")))
		sinktest.RequireOutage(t, err)
		assert.Regexp(t, "answered 40", err.Error(), v.name)
		assert.NotContains(t, err.Error(), "hush", v.name)
		out.Close()
	}
}

func TestARefusalThatNamesNoEventIsNoDelivery(t *testing.T) {
	t.Parallel()
	mixpanel := vendors[1]
	mixpanel.serve = func(*call) (int, string) { return http.StatusBadRequest, `{"code":400,"error":"no"}` }
	settings, err := load(t, mixpanel.sink(startStandIn(t, mixpanel).URL, key))
	require.NoError(t, err)
	out, sent := open(t, settings), []string{markedEvent("track", 0, "a"), markedEvent("track", 0, "b")}
	assert.Equal(t, sent, sinktest.Deliver(t, out, sinktest.Add(out, sent...)))
}

func TestAnActionThatKeepsOnlyAUsersLastUpdateGetsThemApart(t *testing.T) {
	t.Parallel()
	hubspot := vendors[7]
	s := startStandIn(t, hubspot)
	settings, err := load(t, hubspot.sink(s.URL, key))
	require.NoError(t, err)
	out, marks := open(t, settings), []string{"mark-identify-0-0", "mark-identify-1-0"}
	require.NoError(t, out.Flush(t.Context(), sinktest.Add(out, markedEvent("identify", 0, marks[0]), markedEvent("identify", 0, marks[1]))))
	s.with(func() { assert.Equal(t, marks, s.marks) })
}
