package send_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/events/deliver/send"
	"hotpath/internal/events/sink"
	"hotpath/internal/events/sink/sinktest"
)

var errRefusal = errors.New("no")

// A receiver takes a second for each request, and stores what its judge does not turn down.
type receiver struct {
	policy sink.Policy
	judge  func(sink.Request) *sink.Failure

	mu       sync.Mutex
	lines    []string
	requests int
}

func (r *receiver) Policy() sink.Policy       { return r.policy }
func (*receiver) Check(context.Context) error { return nil }
func (*receiver) Close()                      {}

func (r *receiver) Send(_ context.Context, request sink.Request) error {
	time.Sleep(time.Second)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.requests++
	failure := r.judge(request)
	for place, record := range request.Records {
		if failure == nil || len(failure.Unsent) > 0 && !slices.Contains(failure.Unsent, place) {
			r.lines = append(r.lines, string(record.Line))
		}
	}
	if failure == nil {
		return nil
	}
	failure.Err = errRefusal
	return failure
}

type supervisor struct {
	sent     int
	setAside []string
	waits    []time.Duration
}

func (*supervisor) Proceed() error           { return nil }
func (s *supervisor) Sent(events int)        { s.sent += events }
func (*supervisor) Withheld(int)             {}
func (*supervisor) Skips(*send.Blocked) bool { return false }

func (s *supervisor) SetAside(r sink.Record, _ string) error {
	s.setAside = append(s.setAside, string(r.Line))
	return nil
}

func (s *supervisor) Pause(_ error, wait time.Duration) error {
	s.waits = append(s.waits, wait)
	time.Sleep(wait)
	return nil
}

func deliver(t *testing.T, to *receiver, lines []string) *supervisor {
	sender, s := send.New(to), new(supervisor)
	for i, line := range lines {
		sender.Add(sink.Record{Line: []byte(line), Seq: uint64(i)})
	}
	require.NoError(t, sender.Deliver(t.Context(), sink.Batch{}, s))
	assert.Zero(t, sender.Pending())
	assert.Len(t, to.lines, s.sent)
	return s
}

func events(n, users int) (lines []string) {
	for i := range n {
		lines = append(lines, fmt.Sprintf(`{"userId":"u%d","n":%d}`, i%users, i))
	}
	return lines
}

func isBad(line string) bool { return strings.Contains(line, "bad") }

func TestEachEventIsSentOnceInItsUsersOrderOrSetAside(t *testing.T) {
	for seed := range uint64(100) {
		synctest.Test(t, func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			lines := events(random.IntN(300), 1+random.IntN(20))
			var good, bad []string
			for i := range lines {
				if random.IntN(30) == 0 {
					lines[i] = strings.Replace(lines[i], `"n"`, `"bad"`, 1)
					bad = append(bad, lines[i])
				} else {
					good = append(good, lines[i])
				}
			}
			to := &receiver{policy: sink.Policy{RequestEvents: 1 + random.IntN(50), RequestBytes: random.IntN(900), Lanes: random.IntN(9), BusyPatience: time.Minute}}
			to.judge = func(r sink.Request) *sink.Failure {
				require.LessOrEqual(t, len(r.Records), to.policy.RequestEvents)
				if slices.ContainsFunc(r.Records, func(r sink.Record) bool { return isBad(string(r.Line)) }) {
					return &sink.Failure{Cause: sink.Invalid}
				}
				if random.IntN(3) > 0 {
					return nil
				}
				failure := &sink.Failure{Cause: []sink.Cause{sink.Outage, sink.Busy, sink.TooCostly}[random.IntN(3)]}
				for place := random.IntN(len(r.Records)); place < len(r.Records); place++ {
					failure.Unsent = append(failure.Unsent, place)
				}
				return failure
			}
			s := deliver(t, to, lines)
			assert.Equal(t, sinktest.ByUser(good), sinktest.ByUser(to.lines), "seed %d", seed)
			assert.ElementsMatch(t, bad, s.setAside, "seed %d", seed)
		})
	}
}

func TestLanesSendAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		deliver(t, &receiver{policy: sink.Policy{RequestEvents: 1, Lanes: 8}, judge: func(sink.Request) *sink.Failure { return nil }}, events(800, 800))
		assert.Less(t, time.Since(began), 800*time.Second/6)
	})
}

func TestARequestToStayAwayHoldsEveryLane(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		to := &receiver{policy: sink.Policy{RequestEvents: 1, Lanes: 4}}
		to.judge = func(sink.Request) *sink.Failure {
			if to.requests == 1 {
				return &sink.Failure{RetryAfter: time.Hour}
			}
			// A lane may have begun its second request in the same instant.
			assert.True(t, to.requests <= 7 || time.Since(began) > 10*time.Minute)
			return nil
		}
		assert.Equal(t, []time.Duration{10 * time.Minute}, deliver(t, to, events(100, 100)).waits, "the wait has a limit")
	})
}

func TestOnlyTheSuspectsAreSearched(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lines := events(1000, 1)
		to := &receiver{judge: func(r sink.Request) *sink.Failure {
			place := slices.IndexFunc(r.Records, func(r sink.Record) bool { return r.Seq == 700 })
			if place < 0 {
				return nil
			}
			return &sink.Failure{Cause: sink.Invalid, Suspects: []int{place}}
		}}
		assert.Equal(t, lines[700:701], deliver(t, to, lines).setAside)
		assert.Equal(t, 2, to.requests)
	})
}
