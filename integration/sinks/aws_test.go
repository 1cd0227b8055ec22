//go:build integration

package sinks

import (
	"crypto/rand"
	"maps"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/events/sink"
	"hotpath/internal/events/sink/archive/rewrite"
	"hotpath/internal/events/sink/kinesis"
	"hotpath/internal/events/sink/sinktest"
	"hotpath/internal/platform/awsclient"
	"hotpath/internal/platform/config"
	"hotpath/internal/platform/objstore/s3"
	"hotpath/internal/testbed"
)

// requireNamed requires `check --connect` to fail with a message that matches, and has no secret.
func requireNamed(t *testing.T, sink, message string, env ...string) {
	t.Helper()
	check := testbed.NewHotpath(t, oneSink(sink)).CLI("check", "--connect")
	check.Env = env
	status, output := check.Run(t)
	assert.Equal(t, 1, status, output)
	assert.Regexp(t, `sink out \(.*\): .*`+message, output)
	assert.NotContains(t, output, "hush")
}

func TestCheckNamesTheFaultsOfFoldersAndWebhooks(t *testing.T) {
	t.Parallel()
	requireNamed(t, `url: "file://hotpath.yaml/events"`, "not a directory")
	requireNamed(t, `url: "http://user:hush@`+testbed.FreeAddress(t)+`/?key=hush"`, "connection refused")
	requireNamed(t, `url: "`+sinktest.StartReceiver(t, sinktest.Always(http.StatusUnauthorized)).URL+`"`, "401 Unauthorized")
	requireNamed(t, `url: "`+sinktest.StartReceiver(t, sinktest.Always(http.StatusFound)).URL+`"`, "redirects are not followed")
}

func TestS3(t *testing.T) {
	testbed.UseAWSEnv(t)
	m := testbed.StartMinIO(t, "lake")
	endpoint := `endpoint: "` + m.URL + `", `
	t.Run("conformance", func(t *testing.T) {
		sinktest.Run(t, sinktest.Kind{Ordered: true, Once: true, New: func(t *testing.T, _ bool) sinktest.Destination {
			prefix := rand.Text()
			u := config.URL("s3://lake/" + prefix)
			d := sinktest.Bucket(t, strings.TrimPrefix(m.URL, "http://"), u, func() map[string][]byte {
				objects := m.Objects(prefix)
				maps.DeleteFunc(objects, func(key string, _ []byte) bool { return strings.Contains(key, ".rewrite/") })
				return objects
			})
			pruned, err := s3.Open(t.Context(), u, awsclient.Config{Endpoint: config.URL(m.URL)})
			require.NoError(t, err)
			d.Pruner = rewrite.Pruner{Archive: &rewrite.Archive{Store: pruned.Store()}}
			return d
		}})
	})
	t.Run("check names each fault", func(t *testing.T) {
		requireNamed(t, endpoint+`url: "s3://absent"`, "NoSuchBucket")
		requireNamed(t, endpoint+`url: "s3://lake"`, "SignatureDoesNotMatch", "AWS_SECRET_ACCESS_KEY=hush")
		requireNamed(t, endpoint+`url: "s3://lake"`, "AccessDenied", m.EnvAllowing("s3:GetObject")...)
	})
	t.Run("check passes with leave only to write, and leaves nothing", func(t *testing.T) {
		check := testbed.NewHotpath(t, oneSink(endpoint+`url: "s3://lake/checked"`)).CLI("check", "--connect")
		check.Env = m.EnvAllowing("s3:PutObject")
		assert.Contains(t, check.Output(t), "/checked): ok")
		assert.Empty(t, m.Objects("checked"))
	})
	t.Run("each acknowledged event is stored once when the store and Hotpath both die", func(t *testing.T) {
		h := testbed.StartHotpath(t, oneSink(endpoint+`url: "s3://lake/outage", roll_age: 50ms`))
		traffic := testbed.StartTraffic(t, h.URL)
		for range 3 { // while objects are being written
			h.WaitFor("delivery", func() bool { return h.Metric("hotpath_sink_delivered_events_total") >= 300 })
			h.Kill()
			h.Start()
		}
		m.Kill()
		awaitFailing(h)
		traffic.WaitForMore(500)
		h.Kill()
		h.Start()
		traffic.WaitForMore(500)
		acked := traffic.Stop()
		m.Start()
		awaitDelivery(h)
		lines := sinktest.ObjectLines(t, m.Objects("outage/"))
		require.Equal(t, len(lines), len(firstIDs(t, lines, acked)), "an event was stored twice")
	})
}

func TestKinesis(t *testing.T) {
	testbed.UseAWSEnv(t)
	k := testbed.StartKinesis(t, "")
	t.Run("conformance", func(t *testing.T) {
		sinktest.Run(t, sinktest.Kind{New: func(t *testing.T, _ bool) sinktest.Destination {
			stream, gate := rand.Text(), sinktest.NewGate(t).To(k.Address)
			k.CreateStream(stream, 2)
			return sinktest.Destination{
				Open: func() (sink.Sink, error) {
					return kinesis.New(t.Context(), config.URL("kinesis://"+stream), gate.AWS(), time.Hour)
				},
				Received: func() []string { return k.Lines(stream) }, Outage: gate,
			}
		}})
	})
	t.Run("a missing stream is named, and gets its events once it is made", func(t *testing.T) {
		sink := `url: "kinesis://late", endpoint: "` + k.URL + `"`
		requireNamed(t, sink, "ResourceNotFoundException")
		requireNamed(t, sink, "credentials", "AWS_ACCESS_KEY_ID=", "AWS_SECRET_ACCESS_KEY=")
		h := testbed.StartHotpath(t, oneSink(sink))
		h.Send(testbed.Track("u", "1"))
		awaitFailing(h)
		k.CreateStream("late", 1)
		awaitDelivery(h)
		assert.Equal(t, []string{"1"}, testbed.MessageIDs(k.Lines("late")))
	})
}

func TestAThrottledStreamGetsEachEventOnceAndNeverCountsAsFailing(t *testing.T) {
	t.Parallel()
	stream := sinktest.StartFakeKinesis(t, sinktest.KinesisFaults{Record: func(put, index int) string {
		return []string{"", "", "ProvisionedThroughputExceededException"}[(put+index)%3]
	}})
	h := testbed.StartHotpath(t, `ingest: {ack: sinks, sinks: [{name: out, timeout: 1m, url: "kinesis://events", endpoint: "`+stream.URL+`"}]}`)
	traffic := testbed.StartTraffic(t, h.URL)
	traffic.WaitForMore(200)
	acked := traffic.Stop()
	lines := stream.Lines()
	assert.Equal(t, len(lines), len(firstIDs(t, lines, acked)))
	assert.Zero(t, h.Metric("hotpath_sink_failures_total"))
}
