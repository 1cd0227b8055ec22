package iceberg_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/events/sink"
	"hotpath/internal/events/sink/iceberg/catalog"
	"hotpath/internal/events/sink/sinktest"
)

func TestConforms(t *testing.T) {
	for _, id := range []string{"node", "import"} {
		t.Run(id, func(t *testing.T) {
			sinktest.Run(t, sinktest.Kind{Once: true, Columns: true, New: func(t *testing.T, _ bool) sinktest.Destination {
				r := newRig(t)
				gate := sinktest.NewGate(t).To(r.Listener.Addr().String())
				r.url = urlAt(gate.Addr().String())
				open := func() (sink.Sink, error) { return r.settings.Open(t.Context(), r.options(id)) }
				return sinktest.Destination{Open: open, Received: r.lines, Outage: gate}
			}})
		})
	}
}

func TestABatchHasAFileForEachDayWithItsPeriod(t *testing.T) {
	r := newRig(t)
	r.send(r.open("node"), track("a", "u", "02T10:00"), track("b", "u", "01T23:59"), track("c", "u", "02T00:00"), `{"messageId":"d","receivedAt":"soon"}`)
	var periods []string
	for _, f := range r.contents().Data {
		period := "unknown"
		if f.HasPeriod {
			period = fmt.Sprint(f.Day, " ", f.First.UTC().Format("15:04"), " ", f.Last.UTC().Format("15:04"))
		}
		periods = append(periods, period)
	}
	assert.ElementsMatch(t, []string{"2027-03-02 00:00 10:00", "2027-03-01 23:59 23:59", "unknown"}, periods)
	assert.Equal(t, "a b c d", r.ids())
}

func TestATableInS3TablesHasItsColumnsInLowerCase(t *testing.T) {
	for _, warehouse := range []string{"arn:aws:s3tables:us-east-1:123456789012:bucket/lake", "123456789012:s3tablescatalog/lake"} {
		r := newRig(t)
		r.settings.Warehouse = warehouse
		r.send(r.open("node"), track("a", "u", "01T10:00"))
		assert.Equal(t, "messageid", r.contents().Names[0])
		assert.Equal(t, "a", r.ids())
	}
}

func TestACommitWhoseAnswerIsLostIsMadeOnce(t *testing.T) {
	for _, id := range []string{"node", "import"} {
		for _, status := range []int{http.StatusBadGateway, http.StatusConflict} {
			r := newRig(t)
			r.atCommit(0, func(w http.ResponseWriter, request *http.Request, next http.Handler) {
				next.ServeHTTP(httptest.NewRecorder(), request)
				r.send(r.open("other"), track("b", "u", "01T10:00"))
				w.WriteHeader(status)
			})
			d := r.open(id)
			r.send(d, track("a", "u", "01T10:00"))
			assert.Equal(t, "a b", r.ids())
			assert.Zero(t, d.Sink.(sink.Deduplicator).Duplicates())
			r.requireWhole()
		}
	}
}

// holdCommit keeps the next commit from the catalog, and returns a way to let it arrive late.
func (r *rig) holdCommit() (arrive func() (status int)) {
	held := make(chan func() int, 1)
	r.atCommit(0, func(w http.ResponseWriter, request *http.Request, next http.Handler) {
		body, _ := io.ReadAll(request.Body)
		late := httptest.NewRequest(request.Method, request.RequestURI, bytes.NewReader(body))
		held <- func() int {
			answer := httptest.NewRecorder()
			next.ServeHTTP(answer, late)
			return answer.Code
		}
		w.WriteHeader(http.StatusRequestTimeout)
	})
	return func() int { return (<-held)() }
}

func TestACommitThatArrivesAfterItsRepeatFails(t *testing.T) {
	r := newRig(t)
	arrive, d := r.holdCommit(), r.open("node")
	batch := sinktest.Add(d, track("a", "u", "01T10:00"))
	require.Error(t, d.Flush(t.Context(), batch))
	require.NoError(t, d.Flush(t.Context(), batch))
	assert.Equal(t, http.StatusConflict, arrive())
	assert.Equal(t, "a", r.ids())
	assert.Len(t, r.files(".parquet"), 1)
}

func TestARepeatIsKnownAfterItsSnapshotHasExpiredAndTheSinkIsRenamed(t *testing.T) {
	r := newRig(t)
	d := r.open("node-lake")
	batch := sinktest.Add(d, track("a", "u", "01T10:00"))
	require.NoError(t, d.Flush(t.Context(), batch))
	r.setProperty("history.expire.max-snapshot-age-ms", "0")
	_, cleanup := r.compact()
	require.Equal(t, 1, cleanup.Snapshots)

	d = r.open("node-renamed")
	sinktest.Add(d, track("a", "u", "01T10:00"))
	require.NoError(t, d.Flush(t.Context(), batch))
	assert.Equal(t, "a", r.ids())
}

func TestNodesThatCommitAtOnceLoseNothingAndKeepTheManifestsFew(t *testing.T) {
	r := newRig(t)
	var nodes sync.WaitGroup
	var want []string
	for node := range 4 {
		var ids []string
		for i := range 26 {
			ids = append(ids, fmt.Sprint(node, "-", i))
		}
		want = append(want, ids...)
		d := r.open(fmt.Sprint("node-", node))
		nodes.Go(func() {
			for _, id := range ids {
				sinktest.Deliver(t, d, sinktest.Add(d, track(id, "u", "01T10:00")))
			}
		})
	}
	nodes.Wait()
	r.send(r.open("last"), track("z", "u", "01T10:00")) // It has no rival, so it merges them if none has.
	assert.Equal(t, strings.Join(slices.Sorted(slices.Values(append(want, "z"))), " "), r.ids())
	assert.Less(t, r.contents().Manifests(), 30)
}

func TestABackfillAddsOnlyWhatIsAbsent(t *testing.T) {
	r := newRig(t)
	noID := func(user string) string { return track("true", user, "01T10:00") }
	r.send(r.open("node"), track("a", "u", "01T23:30"), noID("u1"))
	d := r.open("import")
	r.send(d, track("a", "u", "02T00:10"), track("b", "u", "02T00:10"), track("b", "u", "02T00:11"))
	r.send(d, noID("u1"), noID("u2"), track("b", "u", "02T00:10"))
	assert.Equal(t, "a b true true", r.ids())
	assert.Equal(t, 4, d.Sink.(sink.Deduplicator).Duplicates())
}

func TestNothingIsCommittedUnderAnOlderListOfErasedIDs(t *testing.T) {
	r := newRig(t)
	list, err := r.settings.OpenList(t.Context(), r.options("list"))
	require.NoError(t, err)
	defer list.Close()
	stored, err := list.Read(t.Context(), "")
	require.NoError(t, err)
	require.Empty(t, stored.Version)

	arrive, slow := r.holdCommit(), r.open("slow")
	require.Error(t, slow.Flush(t.Context(), sinktest.Add(slow, track("a", "u", "01T10:00"))))
	version, err := list.Write(t.Context(), "", []byte("a list"))
	require.NoError(t, err)
	assert.Equal(t, http.StatusConflict, arrive())

	d := r.open("node")
	batch := sinktest.Add(d, track("b", "u", "01T10:00"))
	require.ErrorIs(t, d.Flush(t.Context(), batch), sink.ErrListChanged)
	assert.NotContains(t, r.onDisk(), `"b"`)
	require.NoError(t, d.Send(t.Context(), sink.Request{Batch: batch, ListVersion: version}))
	assert.Equal(t, "b", r.ids())
}

func TestATableThatCannotTakeTheEventsIsRefused(t *testing.T) {
	for want, edit := range map[string]func(*catalog.Table){
		"it has format 3":        func(t *catalog.Table) { t.Metadata.FormatVersion = 3 },
		"no column messageId":    func(t *catalog.Table) { t.Metadata.Schemas[0].Fields[0].Name = "id" },
		"not partitioned by day": func(t *catalog.Table) { t.Metadata.Specs[0].Fields[0].Transform = "hour" },
		"this host does not have": func(t *catalog.Table) {
			t.Metadata.Location += "/elsewhere"
			t.MetadataLocation = t.Metadata.Location + "/metadata/current.json"
		},
		"neither in a folder nor on S3": func(t *catalog.Table) { t.Metadata.Location = "gs://lake/events" },
		`"score" is required`: func(t *catalog.Table) {
			t.Metadata.Schemas[0].Fields = append(t.Metadata.Schemas[0].Fields, catalog.Field{ID: 200, Name: "score", Type: jsontext.Value(`"int"`), Required: true})
		},
	} {
		r := newRig(t)
		d := r.open("node")
		require.NoError(t, d.Check(t.Context()))
		r.Edit(edit)
		assert.ErrorContains(t, d.Check(t.Context()), want)
		assert.ErrorContains(t, d.Flush(t.Context(), sinktest.Add(d, track("a", "u", "01T10:00"))), want)
	}
}

func TestACheckFailsForALoginThatMayOnlyReadAndForAFolderThatTakesNoFile(t *testing.T) {
	r := newRig(t)
	r.atCommit(0, func(w http.ResponseWriter, _ *http.Request, _ http.Handler) { w.WriteHeader(http.StatusForbidden) })
	assert.ErrorContains(t, r.open("check").Check(t.Context()), "403")
	require.NoError(t, os.Remove(r.Dir+"/data"))
	require.NoError(t, os.WriteFile(r.Dir+"/data", nil, 0o600))
	assert.ErrorContains(t, r.open("check").Check(t.Context()), "cannot write")
}

func TestACatalogThatHangsIsGivenUpOn(t *testing.T) {
	r := newRig(t)
	r.settings.Timeout = 100 * time.Millisecond
	r.Intercept(func(_ http.ResponseWriter, request *http.Request, _ http.Handler) { <-request.Context().Done() })
	assert.ErrorContains(t, r.open("check").Check(t.Context()), "the `timeout` is 100ms")
}
