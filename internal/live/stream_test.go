package live_test

import (
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/live"
	"hotpath/internal/platform/route"
)

// A viewer pulls a stream as the server does, and so only after it has been woken.
type viewer struct {
	route.Stream
	greeting string
	woken    atomic.Bool
	cuts     atomic.Int32
}

func follow(r reply) *viewer {
	v := &viewer{Stream: r.Stream, greeting: string(r.Body)}
	v.woken.Store(true)
	v.Start(func() { v.woken.Store(true) }, func() { v.cuts.Add(1) })
	return v
}

func (f *fixture) watch(query string, headers ...string) *viewer {
	return follow(f.get("/events"+query, headers...))
}

// watchMany opens a stream of several documents, and waits for their first reads.
func (f *fixture) watchMany(query string, headers ...string) *viewer {
	defer pass(0)
	return follow(f.do(http.MethodGet, "/v1/live-events?"+query, headers...))
}

var eventForm = regexp.MustCompile(`^(?:retry: \d+\n)?event: (\w+)\n(?:id: \w{24}\nread_at: \d+\n)?data: (.*)$`)

// take returns each waiting event as its name and data.
func (v *viewer) take() (events []string) {
	if !v.woken.Swap(false) {
		return nil
	}
	var sent []byte
	for chunk := v.Next(); chunk != nil; chunk = v.Next() {
		sent = append(sent, chunk...)
	}
	for event := range strings.SplitSeq(string(sent), "\n\n") {
		if event != "" {
			events = append(events, eventForm.ReplaceAllString(event, "$1 $2"))
		}
	}
	return events
}

func counted(n int) string { return fmt.Sprintf(`{"n":%d,"text":"%s"}`, n, strings.Repeat("x", 100)) }

func patchTo(n int) string { return fmt.Sprintf(`patch [{"op":"replace","path":"/n","value":%d}]`, n) }

func TestPatchesGoOnlyToThoseWhoAskAndOnlyWhenSmaller(t *testing.T) {
	run(t, counted(1), nil, func(t *testing.T, f *fixture) {
		plain, patching := f.watch(""), f.watch("?patch=1")
		assert.Equal(t, []string{"snapshot " + counted(1)}, plain.take())
		assert.Equal(t, []string{"snapshot " + counted(1)}, patching.take())

		f.put(counted(2))
		assert.Equal(t, []string{"snapshot " + counted(2)}, plain.take())
		assert.Equal(t, []string{patchTo(2)}, patching.take())

		f.put(`{"n":3}`)
		assert.Equal(t, []string{`snapshot {"n":3}`}, patching.take())
	})
}

func TestASlowViewerSkipsToTheNewestAndGetsNoPatchWithoutItsBase(t *testing.T) {
	run(t, counted(1), nil, func(t *testing.T, f *fixture) {
		v := f.watch("?patch=1")
		v.take()
		f.put(counted(2))
		f.put(counted(3))
		assert.Equal(t, []string{"snapshot " + counted(3)}, v.take())
		f.put(counted(4))
		assert.Equal(t, []string{patchTo(4)}, v.take())
	})
}

func TestAnUpdateBetweenTheRequestAndTheStreamIsNotLost(t *testing.T) {
	run(t, counted(1), nil, func(t *testing.T, f *fixture) {
		stream := f.get("/events").Stream
		f.put(counted(2))
		stream.Start(func() {}, func() {})
		assert.Contains(t, string(stream.Next()), counted(2))
	})
}

func TestAReturningViewerGetsOnlyWhatItLacks(t *testing.T) {
	run(t, counted(1), nil, func(t *testing.T, f *fixture) {
		var ids []string
		for n := 2; n <= 4; n++ {
			f.put(counted(n))
			ids = append(ids, f.status().Current.ID)
		}
		snapshot := []string{"snapshot " + counted(4)}
		assert.Empty(t, f.watch("?patch=1", "Last-Event-ID", ids[2]).take())
		assert.Empty(t, f.watch("?last_event_id="+ids[0], "Last-Event-ID", ids[2]).take())
		assert.Equal(t, []string{patchTo(4)}, f.watch("?patch=1&last_event_id="+ids[1]).take())
		assert.Equal(t, snapshot, f.watch("", "Last-Event-ID", ids[1]).take())
		assert.Equal(t, snapshot, f.watch("?patch=1", "Last-Event-ID", ids[0]).take())
		assert.Equal(t, snapshot, f.watch("?patch=1&%zz", "Last-Event-ID", "nonsense").take())
	})
}

func TestViewersAreToldWhenTheDocumentIsStale(t *testing.T) {
	run(t, `[1]`, nil, func(t *testing.T, f *fixture) {
		f.put(`[2`)
		v := f.watch("")
		assert.Equal(t, []string{`snapshot [1]`, `status {"stale":true}`}, v.take())
		f.put(``)
		assert.Empty(t, v.take())
		f.put(`[2]`)
		assert.Equal(t, []string{`snapshot [2]`, `status {"stale":false}`}, v.take())
	})
}

func TestAHeartbeatFollowsEachStretchOfSilence(t *testing.T) {
	run(t, `[1]`, nil, func(t *testing.T, f *fixture) {
		v := f.watch("")
		pass(2 * time.Second)
		f.put(`[2]`)
		v.take()
		for range 2 {
			pass(4 * time.Second)
			assert.Empty(t, v.take())
			pass(time.Second)
			assert.Equal(t, []string{":"}, v.take())
		}
	})
}

func TestTheAudienceSurvivesAnyOrderOfLeaving(t *testing.T) {
	run(t, `[1]`, nil, func(t *testing.T, f *fixture) {
		viewers := make([]*viewer, 6)
		for i := range viewers {
			viewers[i] = f.watch("")
			viewers[i].take()
		}
		for _, i := range []int{0, 5, 2} {
			viewers[i].Close()
		}
		f.get("/events").Stream.Close() // as after HEAD
		f.put(`[2]`)
		for i, stayed := range []bool{false, true, false, true, true, false} {
			assert.Equal(t, stayed, viewers[i].woken.Load(), i)
		}
		assert.Equal(t, 3, f.Status().Viewers)
	})
}

func TestViewersAreToldToReturnAtScatteredTimes(t *testing.T) {
	run(t, `{}`, func(c *live.Config) { c.MaxViewers = 1 }, func(t *testing.T, f *fixture) {
		only := f.watch("")
		for reason, ask := range map[string]func() []byte{"shutdown": only.Farewell, "full": func() []byte { return f.get("/events").Body }} {
			seconds := map[int]bool{}
			for range 300 {
				retry, event, _ := strings.Cut(strings.TrimPrefix(string(ask()), "retry: "), "\n")
				require.Equal(t, "event: reconnect\ndata: {\"reason\":\""+reason+"\"}\n\n", event)
				milliseconds, err := strconv.Atoi(retry)
				require.NoError(t, err)
				require.True(t, milliseconds >= 1000 && milliseconds < 10_000, milliseconds)
				seconds[milliseconds/1000] = true
			}
			assert.Len(t, seconds, 9)
		}
	})
}
