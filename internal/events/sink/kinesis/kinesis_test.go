package kinesis_test

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/events/sink"
	"hotpath/internal/events/sink/kinesis"
	"hotpath/internal/events/sink/sinktest"
	"hotpath/internal/platform/awsclient"
	"hotpath/internal/platform/config"
	"hotpath/internal/testbed"
)

const throttled = "ProvisionedThroughputExceededException"

func start(t *testing.T, timeout time.Duration, faults sinktest.KinesisFaults) (*sinktest.Driver, *sinktest.FakeKinesis) {
	testbed.UseAWSEnv(t)
	stream := sinktest.StartFakeKinesis(t, faults)
	sink, err := kinesis.New(t.Context(), "kinesis://events", awsclient.Config{Endpoint: config.URL(stream.URL)}, timeout)
	require.NoError(t, err)
	return sinktest.Drive(sink), stream
}

func TestConforms(t *testing.T) {
	testbed.UseAWSEnv(t)
	// It is Ordered as long as no record fails by itself.
	sinktest.Run(t, sinktest.Kind{Ordered: true, New: func(t *testing.T, _ bool) sinktest.Destination {
		stream := sinktest.StartFakeKinesis(t, sinktest.KinesisFaults{})
		gate := sinktest.NewGate(t).To(stream.Listener.Addr().String())
		return sinktest.Destination{
			Open: func() (sink.Sink, error) {
				return kinesis.New(t.Context(), "kinesis://events", gate.AWS(), time.Hour)
			},
			Received: stream.Lines, Outage: gate,
		}
	}})
}

func TestOneFlushOutlastsThrottlingAndResendsOnlyWhatFailed(t *testing.T) {
	sink, stream := start(t, time.Hour, sinktest.KinesisFaults{
		Request: func(put int) (int, string, string) {
			return []int{http.StatusBadRequest, http.StatusInternalServerError}[put%2], map[int]string{2: throttled, 3: "InternalFailure"}[put], ""
		},
		Record: func(put, index int) string {
			if put > 12 {
				return ""
			}
			return []string{"", throttled, "InternalFailure"}[index%3]
		},
	})
	sent := sinktest.Events(1200)
	require.NoError(t, sink.Flush(t.Context(), sinktest.Add(sink, sent...)))
	assert.ElementsMatch(t, testbed.MessageIDs(sent), testbed.MessageIDs(stream.Lines()))
}

func TestAStreamThatTakesNothingMoreIsReportedAndKeepsItsPlace(t *testing.T) {
	var mended atomic.Bool
	sink, stream := start(t, time.Second, sinktest.KinesisFaults{Record: func(put, index int) string {
		if mended.Load() || put == 1 && index < 4 {
			return ""
		}
		return throttled
	}})
	sent := sinktest.Events(10)
	batch := sinktest.Add(sink, sent...)
	err := sink.Flush(t.Context(), batch)
	sinktest.RequireOutage(t, err)
	assert.ErrorContains(t, err, throttled)

	mended.Store(true)
	assert.Empty(t, sinktest.Deliver(t, sink, batch))
	assert.Equal(t, sent, stream.Lines())
}

func TestARefusalIsNamedAtOnceWithoutTheSignedRequest(t *testing.T) {
	for _, code := range []string{"ResourceNotFoundException", "InvalidSignatureException", "AccessDeniedException", "ValidationException", "InvalidArgumentException"} {
		sink, _ := start(t, time.Hour, sinktest.KinesisFaults{Request: func(int) (int, string, string) {
			return http.StatusBadRequest, code, "It is so.\n\nx-amz-security-token:hush"
		}})
		for _, err := range []error{sink.Check(t.Context()), sink.Flush(t.Context(), sinktest.Add(sink, sinktest.Events(1)...))} {
			sinktest.RequireOutage(t, err)
			assert.EqualError(t, err, "the stream answered "+code+": It is so.")
		}
	}
}

func TestACheckPassesHoweverTheServerNamesTheHashKey(t *testing.T) {
	for _, message := range []string{"Invalid ExplicitHashKey.", "explicit_hash_key", "The hash key is out of range"} {
		sink, _ := start(t, time.Hour, sinktest.KinesisFaults{Request: func(int) (int, string, string) {
			return http.StatusBadRequest, "InvalidArgumentException", message
		}})
		assert.NoError(t, sink.Check(t.Context()), message)
	}
}

func TestAnAnswerWithoutResultsIsNoDelivery(t *testing.T) {
	testbed.UseAWSEnv(t)
	other := sinktest.StartReceiver(t, sinktest.Always(http.StatusOK))
	opened, err := kinesis.New(t.Context(), "kinesis://events", awsclient.Config{Endpoint: config.URL(other.URL)}, time.Hour)
	require.NoError(t, err)
	sink := sinktest.Drive(opened)
	assert.ErrorContains(t, sink.Flush(t.Context(), sinktest.Add(sink, sinktest.Events(2)...)), "0 results for 2 records")
	assert.ErrorContains(t, sink.Check(t.Context()), "is the endpoint Kinesis?")
}

func TestASilentStreamTimesOut(t *testing.T) {
	testbed.UseAWSEnv(t)
	gate := sinktest.NewGate(t)
	gate.Silence()
	opened, err := kinesis.New(t.Context(), "kinesis://arn:aws:kinesis:eu-west-1:123456789012:stream/events", gate.AWS(), 100*time.Millisecond)
	require.NoError(t, err)
	sink := sinktest.Drive(opened)
	assert.ErrorContains(t, sink.Flush(t.Context(), sinktest.Add(sink, sinktest.Events(1)...)), "no answer in time")
}

func TestTheKeyIsTheUserAndIsHashedOnlyIfTooLong(t *testing.T) {
	sink, stream := start(t, time.Hour, sinktest.KinesisFaults{})
	longest, tooLong := strings.Repeat("é", 256), strings.Repeat("e", 257)
	require.NoError(t, sink.Flush(t.Context(), sinktest.Add(sink,
		`{"userId":"u","anonymousId":"a"}`, `{"userId":null,"anonymousId":"a"}`, testbed.Track(longest, "1"), testbed.Track(tooLong, "2"))))
	var keys []string
	for _, r := range stream.Records() {
		keys = append(keys, r.PartitionKey)
	}
	assert.Equal(t, []string{"u", "a", longest, fmt.Sprintf("%x", sha256.Sum256([]byte(tooLong)))}, keys)
}
