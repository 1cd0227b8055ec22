package kafka_test

import (
	"bytes"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"hotpath/internal/events/deliver/send"
	"hotpath/internal/events/sink/kafka"
	"hotpath/internal/events/sink/sinktest"
	"hotpath/internal/platform/config"
	"hotpath/internal/platform/tlsclient"
	"hotpath/internal/testbed"
)

func openWith(t *testing.T, url string, adjust func(*kafka.Config)) *sinktest.Driver {
	c := config.Defaults[kafka.Config]()
	c.Wait.Timeout = time.Minute
	adjust(c)
	sink, err := kafka.New(t.Context(), config.URL(url), *c)
	require.NoError(t, err)
	t.Cleanup(sink.Close)
	return sinktest.Drive(sink)
}

// refuseBatches fails every Produce that has a batch for which refuse is true.
func refuseBatches(cluster *kfake.Cluster, refusal *kerr.Error, refuse func(*kmsg.RecordBatch) bool) {
	cluster.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Err: refusal, Count: -1, When: func(request kmsg.Request) bool {
		var batch kmsg.RecordBatch
		err := batch.ReadFrom(request.(*kmsg.ProduceRequest).Topics[0].Partitions[0].Records)
		return err == nil && refuse(&batch)
	}})
}

func TestARefusedCompressionIsNamedByTheCheckAndTheFlush(t *testing.T) {
	t.Parallel()
	for _, refusal := range []*kerr.Error{kerr.UnsupportedForMessageFormat, kerr.UnsupportedCompressionType} {
		cluster, broker := startCluster(t, kfake.NumBrokers(1))
		topic := testbed.CreateTopic(t, broker, "events", 1, nil)
		refuseBatches(cluster, refusal, func(batch *kmsg.RecordBatch) bool { return batch.Attributes&7 > 1 }) // all but none and gzip
		for _, compression := range []string{"snappy", "lz4", "zstd"} {
			sink := openWith(t, topic.URL(), func(c *kafka.Config) { c.Compression = compression })
			want := "`compression` is " + compression
			require.ErrorContains(t, sink.Check(t.Context()), want)
			require.ErrorContains(t, sink.Flush(t.Context(), sinktest.Add(sink, compressible(50)...)), want)
		}
		for _, compression := range []string{"none", "gzip"} {
			require.NoError(t, openWith(t, topic.URL(), func(c *kafka.Config) { c.Compression = compression }).Check(t.Context()))
		}
		assert.Zero(t, cluster.PartitionInfo("events", 0).HighWatermark)
	}
}

func TestARefusedProducerIDIsNamedAndCanBeDoneWithout(t *testing.T) {
	t.Parallel()
	cluster, broker := startCluster(t, kfake.NumBrokers(1))
	topic := testbed.CreateTopic(t, broker, "events", 2, nil)
	cluster.ControlKey(int16(kmsg.InitProducerID), func(request kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		response := request.ResponseKind().(*kmsg.InitProducerIDResponse)
		response.ErrorCode = kerr.ClusterAuthorizationFailed.Code
		return response, nil, true
	})
	sent := sinktest.Events(5000)
	sink := open(t, topic.URL(), time.Minute)
	require.ErrorContains(t, sink.Check(t.Context()), "idempotent: false")
	require.ErrorContains(t, sink.Flush(t.Context(), sinktest.Add(sink, sent...)), "idempotent: false")

	sink = openWith(t, topic.URL(), func(c *kafka.Config) { c.Idempotent = false })
	require.NoError(t, sink.Check(t.Context()))
	require.NoError(t, sink.Flush(t.Context(), sinktest.Add(sink, sent...)))
	assert.True(t, assert.ObjectsAreEqual(sinktest.ByUser(sent), sinktest.ByUser(topic.Lines())))
}

func TestNoRequestIsOverTheLimitOfEventHubs(t *testing.T) {
	t.Parallel()
	cluster, broker := startCluster(t, kfake.NumBrokers(1))
	topic := testbed.CreateTopic(t, broker, "events", 32, nil)
	var largest atomic.Int64
	cluster.ControlKey(int16(kmsg.Produce), func(request kmsg.Request) (kmsg.Response, error, bool) {
		size := len(kmsg.NewRequestFormatter(kmsg.FormatterClientID("hotpath")).AppendRequest(nil, request, 0))
		largest.Store(max(largest.Load(), int64(size)))
		return nil, nil, false
	})
	var sent []string
	for i := range 2000 {
		sent = append(sent, sinktest.Event(rand.Text(), fmt.Sprint(i), 2000))
	}
	sink := openWith(t, topic.URL(), func(c *kafka.Config) { c.Compression = "none" })
	require.NoError(t, sink.Flush(t.Context(), sinktest.Add(sink, sent...)))
	assert.Greater(t, largest.Load(), int64(800_000), "the requests were too small to show anything")
	assert.Less(t, largest.Load(), int64(1_046_528))
}

func TestARecordThatTheBrokerFindsInvalidIsFound(t *testing.T) {
	t.Parallel()
	cluster, broker := startCluster(t, kfake.NumBrokers(1))
	topic := testbed.CreateTopic(t, broker, "events", 1, nil)
	refuseBatches(cluster, kerr.InvalidRecord, func(batch *kmsg.RecordBatch) bool { return bytes.Contains(batch.Records, []byte("invalid-one")) })
	before, after := sinktest.Events(11), sinktest.Events(6)
	sink := openWith(t, topic.URL(), func(c *kafka.Config) { c.Compression = "none" })
	batch := sinktest.Add(sink, slices.Concat(before, []string{sinktest.Event("u", "invalid-one", 400)}, after)...)

	blocked, ok := errors.AsType[*send.Blocked](sink.Flush(t.Context(), batch))
	require.True(t, ok)
	require.ErrorContains(t, blocked, "invalid-one")
	assert.Len(t, sink.Unsent(), 7)
	sink.Skip(blocked)
	require.NoError(t, sink.Flush(t.Context(), batch))
	assert.Equal(t, slices.Concat(before, after), topic.Lines())
}

func TestIAMSignsTheLoginAndReplacesExpiredCredentials(t *testing.T) {
	testbed.UseAWSEnv(t)
	testbed.UseRotatingAWSCredentials(t)
	cert := testbed.WriteCert(t, t.TempDir())
	pair, err := tls.LoadX509KeyPair(cert.CertFile, cert.KeyFile)
	require.NoError(t, err)
	cluster, broker := startCluster(t, kfake.NumBrokers(1), kfake.SeedTopics(1, "events"), kfake.TLS(&tls.Config{Certificates: []tls.Certificate{pair}}))

	var mu sync.Mutex
	var login gjson.Result
	cluster.ControlKey(int16(kmsg.SASLHandshake), func(request kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		assert.Equal(t, "AWS_MSK_IAM", request.(*kmsg.SASLHandshakeRequest).Mechanism)
		return request.ResponseKind(), nil, true
	})
	cluster.ControlKey(int16(kmsg.SASLAuthenticate), func(request kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		mu.Lock()
		defer mu.Unlock()
		login = gjson.ParseBytes(request.(*kmsg.SASLAuthenticateRequest).SASLAuthBytes)
		response := request.ResponseKind().(*kmsg.SASLAuthenticateResponse)
		response.SASLAuthBytes = []byte(`{"version":"2020_10_22"}`)
		if login.Get("x-amz-security-token").Str == "token-1" {
			response.ErrorCode, response.ErrorMessage = kerr.SaslAuthenticationFailed.Code, new("The security token included in the request is expired")
		}
		return response, nil, true
	})

	sink := openWith(t, "kafka://"+broker+"/events", func(c *kafka.Config) {
		c.SASL, c.TLS = &kafka.SASL{Mechanism: "AWS_MSK_IAM"}, &tlsclient.Config{CA: cert.CertFile}
	})
	batch := sinktest.Add(sink, sinktest.Events(1)...)
	require.ErrorContains(t, sink.Flush(t.Context(), batch), "expired")
	require.NoError(t, sink.Flush(t.Context(), batch))
	assert.EqualValues(t, 1, cluster.PartitionInfo("events", 0).HighWatermark)
	mu.Lock()
	defer mu.Unlock()
	assert.Equal(t, "kafka-cluster:Connect", login.Get("action").Str)
	assert.Regexp(t, `^key-2/\d{8}/us-east-1/kafka-cluster/aws4_request$`, login.Get("x-amz-credential").Str)
	assert.Len(t, login.Get("x-amz-signature").Str, 64)
}
