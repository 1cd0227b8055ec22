package bigquery

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/events/sink"
	"hotpath/internal/events/sink/bigquery/bigquerytest"
	"hotpath/internal/events/sink/bigquery/rest"
	"hotpath/internal/events/sink/sinktest"
	"hotpath/internal/platform/config"
	"hotpath/internal/testbed"
)

func TestConformance(t *testing.T) {
	sinktest.Run(t, sinktest.Kind{Columns: true, Once: true, New: func(t *testing.T, _ bool) sinktest.Destination {
		r := newRig(t)
		gate := sinktest.NewGate(t).To(r.Listener.Addr().String())
		r.config.Endpoint = config.URL("https://" + gate.Addr().String())
		type loader struct { // The stand-in runs no DELETE. integration/bigquery has the whole suite.
			sink.Sink
			sink.Gatherer
		}
		return sinktest.Destination{
			Open: func() (sink.Sink, error) {
				r.open()
				return loader{r.last, r.last}, nil
			},
			Received: func() (lines []string) {
				for _, name := range []string{"tracks", "pages"} {
					if table := r.Table("web", name); table != nil {
						for _, row := range table.Rows {
							lines = append(lines, bigquerytest.EventOf(t, name, row))
						}
					}
				}
				return lines
			},
			Outage: gate,
		}
	}})
}

func TestALoadWhoseAnswerIsLostIsNotRunAgain(t *testing.T) {
	r := newRig(t)
	events := []string{track("t1", "Paid", `{"total":1}`), identify("i1", "ann", 1, `{"plan":"pro"}`)}
	r.Break(faults{LosesAnswer: isUpload})
	d := r.open()
	batch := r.add(d, events...)
	attempts := 1
	for ; d.Flush(t.Context(), batch) != nil; attempts++ {
		require.Less(t, attempts, 10)
		d = r.open()
		r.add(d, events...)
	}
	assert.Greater(t, attempts, 2)
	for _, table := range []string{"tracks", "paid", "identifies", "users"} {
		assert.Equal(t, 1, r.rows(table), table)
	}
	assert.Equal(t, 4, r.Loads())
}

func TestABatchThatComesAgainWithOtherEventsIsNotTakenForLoaded(t *testing.T) {
	r := newRig(t)
	d := r.open()
	batch := r.add(d, track("t1", "Paid", `{}`))
	require.NoError(t, d.Flush(t.Context(), batch))
	r.add(d, track("t2", "Paid", `{}`))
	require.NoError(t, d.Flush(t.Context(), batch))
	assert.Equal(t, 2, r.rows("paid"))
}

func TestAQuotaErrorIsAnOutageThatLosesNothing(t *testing.T) {
	exceeded := &rest.Error{Status: http.StatusForbidden, Reason: rest.QuotaExceeded, Message: "Quota exceeded"}
	for name, fault := range map[string]faults{
		"of a job":     {Job: func(table, _ string) *rest.Error { return map[string]*rest.Error{"paid": exceeded}[table] }},
		"of a request": {Request: func(r *http.Request) *rest.Error { return map[bool]*rest.Error{true: exceeded}[isUpload(r)] }},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.Break(fault)
			d := r.open()
			batch := r.add(d, track("t1", "Paid", `{"total":1}`))
			failure, ok := errors.AsType[*sink.Failure](d.Flush(t.Context(), batch))
			require.True(t, ok)
			assert.Equal(t, sink.Outage, failure.Cause)
			assert.Equal(t, 10*time.Minute, failure.RetryAfter)
			assert.ErrorContains(t, failure, "Quota exceeded")

			r.Break(faults{})
			require.NoError(t, d.Flush(t.Context(), batch))
			assert.Equal(t, []int{1, 1}, []int{r.rows("tracks"), r.rows("paid")})
			assert.Equal(t, "1|", r.values("paid", "t1", "total _extra"))
		})
	}
}

func TestPassingFaultsAreNoOutage(t *testing.T) {
	r := newRig(t)
	var jobs, requests atomic.Int32
	r.Break(faults{
		Job: func(string, string) *rest.Error {
			return map[int32]*rest.Error{1: {Reason: "backendError"}}[jobs.Add(1)]
		},
		Request: func(*http.Request) *rest.Error {
			return map[int32]*rest.Error{3: {Status: 403, Reason: rest.RateLimitExceeded}}[requests.Add(1)]
		},
	})
	r.send(track("t1", "Paid", `{}`))
	assert.Equal(t, []int{1, 1, 3}, []int{r.rows("tracks"), r.rows("paid"), r.Loads()})
}

func TestAJobThatIsStillRunningIsNoSuccess(t *testing.T) {
	r := newRig(t)
	r.Break(faults{HoldsJobs: true})
	d := r.open()
	batch := r.add(d, track("t1", "Paid", `{}`))
	ctx, stop := context.WithCancel(t.Context())
	result := make(chan error, 1)
	go func() { result <- d.Flush(ctx, batch) }()
	testbed.WaitFor(t, "the jobs", func() bool { return r.Loads() == 2 })
	stop()
	require.Error(t, <-result)

	// An erasure waits for them, or they would bring its events back.
	r.Break(faults{})
	require.Zero(t, r.rows("paid"))
	_, _ = r.last.Erase(t.Context(), sink.Selection{}) // The stand-in runs no more of it.
	assert.Equal(t, 1, r.rows("paid"))
	require.NoError(t, d.Flush(t.Context(), batch))
	assert.Equal(t, 2, r.Loads())
}

func TestABackfillAddsOnlyWhatIsAbsentThoughItsBatchIsKnown(t *testing.T) {
	r := newRig(t)
	r.options.Backfill = true
	events := []string{track("t1", "Paid", `{}`), track("t2", "Paid", `{}`), identify("i1", "ann", 1, `{"plan":"pro","n":1.50,"é":[1]}`)}
	run := func() (duplicates int) {
		d := r.open()
		r.add(d, events...)
		require.NoError(t, d.Flush(t.Context(), sink.Batch{Name: "import"}))
		return r.last.Duplicates()
	}
	assert.Zero(t, run())
	loads := r.Loads()
	assert.Equal(t, 3, run())
	assert.Equal(t, loads, r.Loads())

	r.Edit("web", "paid", func(t *bigquerytest.Table) { t.Rows, t.Count = nil, 0 })
	r.Edit("web", "tracks", func(t *bigquerytest.Table) { t.Rows, t.Count = t.Rows[:1], 1 })
	assert.Equal(t, 2, run())
	assert.Equal(t, []int{2, 2, 1}, []int{r.rows("tracks"), r.rows("paid"), r.rows("users")})
}

func TestALargeBatchTakesOneLoadAndOneChangeForEachTable(t *testing.T) {
	r := newRig(t)
	r.send(track("first", "Event 0", `{}`))
	var events []string
	for i := range 1500 { // These are planned in several groups, each of which brings new columns.
		events = append(events, track(fmt.Sprint(i), fmt.Sprint("Event ", i%3), fmt.Sprintf(`{"p%d":%q}`, i/100, strings.Repeat("x", 4000))))
	}
	r.send(events...)
	assert.Equal(t, 2+4, r.Loads())
	assert.Equal(t, []int{1, 1}, []int{r.Table("web", "event_0").Patches, r.Table("web", "event_0_view").Patches})
	assert.Equal(t, 1501, r.rows("tracks"))
}

func TestTheLoginIsGooglesUsual(t *testing.T) {
	r := newRig(t)
	d := r.open()
	require.NoError(t, d.Check(t.Context()))

	r.RevokeTokens()
	require.ErrorContains(t, d.Check(t.Context()), "401")
	require.NoError(t, d.Check(t.Context()), "a token that is refused is not used again")

	t.Setenv("GOOGLE_APPLICATION_CREDENTIALS", os.DevNull)
	require.ErrorContains(t, r.open().Check(t.Context()), "cannot log in to Google")
}

func TestACheckSaysWhatIsLacking(t *testing.T) {
	r := newRig(t)
	r.config.Layout.Check(config.Place{}, sink.Scope{Chosen: []string{"web"}}, dialect)
	require.NoError(t, r.open().Check(t.Context()))
	assert.Empty(t, r.Tables("web"))

	r.send(track("t1", "Paid", `{}`))
	require.NoError(t, r.open().Check(t.Context()))
	for path, advice := range map[string]string{"/queries": "BigQuery User", "/datasets/web": "BigQuery Data Editor", "/tracks": "BigQuery Data Editor"} {
		r.Break(faults{Request: func(r *http.Request) *rest.Error {
			return map[bool]*rest.Error{true: {Status: 403, Reason: rest.AccessDenied}}[strings.HasSuffix(r.URL.Path, path)]
		}})
		assert.ErrorContains(t, r.open().Check(t.Context()), advice)
	}

	r.Break(faults{})
	r.Edit("web", "pages", func(t *bigquerytest.Table) {
		t.Schema.Fields[slices.IndexFunc(t.Schema.Fields, func(f rest.Field) bool { return f.Name == "id" })].MaxLength = "36"
	})
	assert.ErrorContains(t, r.open().Check(t.Context()), "cannot load `pages`: it has no id column of text")
}
