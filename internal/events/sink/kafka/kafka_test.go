package kafka_test

import (
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"hotpath/internal/events/sink"
	"hotpath/internal/events/sink/kafka"
	"hotpath/internal/events/sink/sinktest"
	"hotpath/internal/testbed"
)

func startCluster(t *testing.T, options ...kfake.Opt) (cluster *kfake.Cluster, address string) {
	cluster, err := kfake.NewCluster(options...)
	require.NoError(t, err)
	t.Cleanup(cluster.Close)
	return cluster, cluster.ListenAddrs()[0]
}

func open(t *testing.T, url string, timeout time.Duration) *sinktest.Driver {
	return openWith(t, url, func(c *kafka.Config) { c.Wait.Timeout = timeout })
}

func sizeLimit(bytes int) map[string]*string {
	return map[string]*string{"max.message.bytes": new(fmt.Sprint(bytes))}
}

// advertising is a listener that gives out another address than its own.
type advertising struct {
	net.Listener
	address net.Addr
}

func (l advertising) Addr() net.Addr { return l.address }

// behind makes one broker that advertises the gate, and stores its own address in direct.
func behind(gate *sinktest.Gate, direct *string) []kfake.Opt {
	return []kfake.Opt{kfake.NumBrokers(1), kfake.ListenFn(func(network, address string) (net.Listener, error) {
		listener, err := net.Listen(network, address)
		if err == nil {
			*direct = listener.Addr().String()
			gate.To(*direct)
		}
		return advertising{listener, gate.Addr()}, err
	})}
}

func TestConforms(t *testing.T) {
	t.Parallel()
	sinktest.Run(t, sinktest.Kind{Ordered: true, Refuses: true, New: func(t *testing.T, small bool) sinktest.Destination {
		gate := sinktest.NewGate(t)
		_, broker := startCluster(t, behind(gate, new(string))...)
		var settings map[string]*string
		if small {
			settings = sizeLimit(sinktest.SizeLimit)
		}
		topic := testbed.CreateTopic(t, broker, "events", 3, settings)
		return sinktest.Destination{
			Open:     func() (sink.Sink, error) { return open(t, topic.URL(), 10*time.Minute).Sink, nil },
			Received: topic.Lines, Outage: gate,
		}
	}})
}

func TestKeysGoToThePartitionsThatJavaWouldChoose(t *testing.T) {
	_, broker := startCluster(t)
	const partitions = 31
	topic := testbed.CreateTopic(t, broker, "events", partitions, nil)
	sink := open(t, topic.URL(), time.Minute)
	// From org.apache.kafka.common.utils.Utils.murmur2.
	hashes := map[string]int32{"21": -973932308, "foobar": -790332482, "a-little-bit-long-string": -985981536, "abc": 479470107}
	lines := []string{`{"userId":null,"anonymousId":"abc"}`}
	for user := range hashes {
		lines = append(lines, fmt.Sprintf(`{"anonymousId":"other","userId":%q}`, user))
	}
	require.NoError(t, sink.Flush(t.Context(), sinktest.Add(sink, lines...)))
	records := topic.Records()
	require.Len(t, records, len(lines))
	for _, r := range records {
		require.Contains(t, hashes, string(r.Key))
		assert.Equal(t, hashes[string(r.Key)]&0x7fffffff%partitions, r.Partition, "%s", r.Key)
	}
}

// compressible is n events that each shrink by themselves. The client may send an event alone, and
// it leaves uncompressed what does not shrink.
func compressible(n int) []string {
	lines := make([]string, n)
	for i := range lines {
		lines[i] = fmt.Sprintf(`{"userId":"u","n":%d,"padding":%q}`, i, strings.Repeat("x", 400))
	}
	return lines
}

func TestEveryCompressionIsReadable(t *testing.T) {
	_, broker := startCluster(t)
	for codec, name := range []string{"none", "gzip", "snappy", "lz4", "zstd"} {
		topic := testbed.CreateTopic(t, broker, name, 1, nil)
		sink := openWith(t, topic.URL(), func(c *kafka.Config) { c.Compression = name })
		require.NoError(t, sink.Check(t.Context()))
		sent := compressible(50)
		require.NoError(t, sink.Flush(t.Context(), sinktest.Add(sink, sent...)))
		sink.Close()
		assert.Equal(t, sent, topic.Lines())
		for _, r := range topic.Records() {
			assert.EqualValues(t, codec, r.Attrs.CompressionType(), name)
		}
	}
}

func TestAUsersEventsStayInOrderWhenAPartitionFailsMidBatch(t *testing.T) {
	for _, fault := range []*kerr.Error{kerr.NotLeaderForPartition, kerr.TopicAuthorizationFailed, kerr.MessageTooLarge, kerr.CorruptMessage} {
		t.Run(fault.Message, func(t *testing.T) {
			cluster, broker := startCluster(t, kfake.NumBrokers(1))
			topic := testbed.CreateTopic(t, broker, "events", 2, nil)
			requests := 0
			faults := cluster.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Err: fault, When: func(kmsg.Request) bool {
				requests++
				return requests >= 3
			}})
			sink, sent := open(t, topic.URL(), time.Minute), sinktest.Events(12_000)
			assert.Empty(t, sinktest.Deliver(t, sink, sinktest.Add(sink, sent...)))
			require.Equal(t, 1, faults.Hits())
			assert.True(t, assert.ObjectsAreEqual(sinktest.ByUser(sent), sinktest.ByUser(sinktest.FirstOfEach(topic.Lines()))))
		})
	}
}

func TestAUsersEventsStayInOrderWhenTheFirstRequestFails(t *testing.T) {
	t.Parallel()
	var sent []string
	for i := range 50_000 {
		sent = append(sent, fmt.Sprintf(`{"userId":"u","n":%d}`, i))
	}
	cluster, broker := startCluster(t, kfake.NumBrokers(1))
	topic := testbed.CreateTopic(t, broker, "events", 1, nil)
	faults := cluster.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Err: kerr.TopicAuthorizationFailed})
	sink := open(t, topic.URL(), time.Minute)
	assert.Empty(t, sinktest.Deliver(t, sink, sinktest.Add(sink, sent...)))
	require.Equal(t, 1, faults.Hits())
	require.True(t, assert.ObjectsAreEqual(sent, sinktest.FirstOfEach(topic.Lines())))
}

func TestOneFlushGetsOverWhatPassesAndRepeatsNothing(t *testing.T) {
	t.Parallel()
	cluster, broker := startCluster(t, kfake.NumBrokers(3))
	topic := testbed.CreateTopic(t, broker, "events", 5, nil)
	sink, events := open(t, topic.URL(), time.Minute), sinktest.Events(24_000)
	failWith := func(fault *kerr.Error) func() {
		return func() { cluster.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Err: fault}) }
	}
	troubles := []func(){
		func() {},
		cluster.ShufflePartitionLeaders,
		failWith(kerr.RequestTimedOut),
		failWith(kerr.UnknownProducerID),
		failWith(kerr.OutOfOrderSequenceNumber),
		func() {
			cluster.ControlKey(int16(kmsg.Produce), func(kmsg.Request) (kmsg.Response, error, bool) { return nil, net.ErrClosed, true })
		},
	}
	for i, trouble := range troubles {
		trouble()
		require.NoError(t, sink.Flush(t.Context(), sinktest.Add(sink, events[i*4000:][:4000]...)), "trouble %d", i)
	}
	assert.True(t, assert.ObjectsAreEqual(sinktest.ByUser(events), sinktest.ByUser(topic.Lines())))
}

func TestAnEventThatIsTooLargeForAnyRequestHoldsUpNoOther(t *testing.T) {
	_, broker := startCluster(t)
	topic := testbed.CreateTopic(t, broker, "events", 1, nil)
	sink, sent := open(t, topic.URL(), time.Minute), sinktest.Events(5)
	tooLarge := fmt.Sprintf(`{"userId":"u","text":%q}`, strings.Repeat("x", 2<<20))
	assert.Len(t, sinktest.Deliver(t, sink, sinktest.Add(sink, append(sent, tooLarge)...)), 1)
	assert.Equal(t, sent, topic.Lines())
}

func TestAMissingTopicIsNamedAndUsedAsSoonAsItIsMade(t *testing.T) {
	t.Parallel()
	cluster, broker := startCluster(t, kfake.AllowAutoTopicCreation())
	sink := open(t, "kafka://"+broker+"/events", time.Minute)
	for range 2 { // The second time, the sink has known another topic of this name.
		sent := sinktest.Events(5)
		batch := sinktest.Add(sink, sent...)
		sinktest.RequireOutage(t, sink.Flush(t.Context(), batch))
		assert.EqualError(t, sink.Flush(t.Context(), batch), "the topic events does not exist; create it")
		topic := testbed.CreateTopic(t, broker, "events", 1, nil)
		require.NoError(t, sink.Flush(t.Context(), batch))
		assert.Equal(t, sent, topic.Lines())
		require.NoError(t, cluster.DeleteTopic("events"))
	}
}

func TestATopicThatRefusesOrdinaryEventsHasNoneGivenUp(t *testing.T) {
	_, broker := startCluster(t)
	sink := open(t, testbed.CreateTopic(t, broker, "events", 1, sizeLimit(100)).URL(), time.Minute)
	err := sink.Flush(t.Context(), sinktest.Add(sink, sinktest.Events(8)...))
	sinktest.RequireOutage(t, err)
	assert.ErrorContains(t, err, "max.message.bytes")
}

func TestTooFewReplicasAreNamed(t *testing.T) {
	t.Parallel()
	cluster, broker := startCluster(t, kfake.SeedTopics(1, "events"))
	cluster.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Err: kerr.NotEnoughReplicas, Count: -1})
	sink := open(t, "kafka://"+broker+"/events", time.Minute)
	assert.ErrorContains(t, sink.Flush(t.Context(), sinktest.Add(sink, sinktest.Events(1)...)), "NOT_ENOUGH_REPLICAS")
}

func TestASilentBrokerTimesOut(t *testing.T) {
	gate := sinktest.NewGate(t)
	gate.Silence()
	sink := open(t, fmt.Sprintf("kafka://%v/events", gate.Addr()), 200*time.Millisecond)
	assert.ErrorContains(t, sink.Flush(t.Context(), sinktest.Add(sink, sinktest.Events(1)...)), "no answer in time")
}

func TestABrokerThatNeverAcknowledgesTimesOut(t *testing.T) {
	t.Parallel()
	cluster, broker := startCluster(t, kfake.SeedTopics(1, "events"))
	cluster.ControlKey(int16(kmsg.Produce), func(kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		return nil, nil, true
	})
	sink := open(t, "kafka://"+broker+"/events", 500*time.Millisecond)
	assert.ErrorContains(t, sink.Flush(t.Context(), sinktest.Add(sink, sinktest.Events(1)...)), "in time (the `timeout` is 500ms)")
}

func TestOneLiveBrokerInTheListIsEnough(t *testing.T) {
	_, broker := startCluster(t, kfake.SeedTopics(1, "events"))
	dead := testbed.FreeAddress(t)
	for _, list := range []string{dead + "," + broker, broker + "," + dead} {
		sink := open(t, "kafka://"+list+"/events", time.Minute)
		assert.NoError(t, sink.Flush(t.Context(), sinktest.Add(sink, sinktest.Events(1)...)))
	}
}

func TestTheCheckFindsAnAdvertisedAddressThatLeadsNowhere(t *testing.T) {
	gate, direct := sinktest.NewGate(t), ""
	startCluster(t, append(behind(gate, &direct), kfake.SeedTopics(1, "events"))...)
	gate.Cut()
	assert.ErrorContains(t, open(t, "kafka://"+direct+"/events", time.Minute).Check(t.Context()), "advertised.listeners")
}
