//go:build integration

// Package sinks tests delivery to real servers.
package sinks

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"hotpath/internal/events/sink"
	"hotpath/internal/events/sink/kafka"
	"hotpath/internal/events/sink/sinktest"
	"hotpath/internal/platform/config"
	"hotpath/internal/testbed"
)

func oneSink(settings string) string { return "ingest: {sinks: [{name: out, " + settings + "}]}" }

func awaitDelivery(h *testbed.Hotpath) {
	h.WaitFor("the backlog to drain", func() bool { return h.Metric("hotpath_sink_backlog_events") == 0 })
}

func awaitFailing(h *testbed.Hotpath) {
	h.WaitFor("the sink to be reported", func() bool { return h.Metric(`hotpath_sink_up{sink="out"`) == 0 })
}

// firstIDs returns the ids in the order in which each first appears, and requires those that were acknowledged.
func firstIDs(t *testing.T, lines, acked []string) []string {
	t.Helper()
	ids := sinktest.FirstOfEach(testbed.MessageIDs(lines))
	missing := sinktest.FirstOfEach(slices.Concat(ids, acked))[len(ids):]
	require.NotEmpty(t, acked)
	require.Empty(t, missing, "acknowledged events are missing")
	return ids
}

type broker struct {
	*testbed.Kafka
	gate *sinktest.Gate
}

func TestKafka(t *testing.T) {
	t.Parallel()
	gate := sinktest.NewGate(t)
	b := broker{testbed.NewKafka(t, gate.Addr().String(), "-XX:TieredStopAtLevel=1").Start(), gate}
	gate.To(b.ProxiedAddress)
	t.Run("conformance", b.conforms)
	t.Run("TLS and SASL work, and check names each fault", b.secure)
	t.Run("an input logs in, and leaves out an aborted transaction", b.input)
	t.Run("three nodes behind HAProxy lose nothing in a rolling restart", b.rollingRestart)
	t.Run("nothing acknowledged is lost when the broker and Hotpath both die", b.outage)
}

func (b broker) conforms(t *testing.T) {
	sinktest.Run(t, sinktest.Kind{Ordered: true, Refuses: true, New: func(t *testing.T, small bool) sinktest.Destination {
		settings := map[string]*string{}
		if small {
			settings["max.message.bytes"] = new(fmt.Sprint(sinktest.SizeLimit))
		}
		topic := testbed.CreateTopic(t, b.Address, rand.Text(), 3, settings)
		u := config.URL(fmt.Sprintf("kafka://%v/%s", b.gate.Addr(), topic.Name))
		return sinktest.Destination{
			Open: func() (sink.Sink, error) {
				settings := config.Defaults[kafka.Config]()
				settings.Wait.Timeout = 10 * time.Minute
				return kafka.New(t.Context(), u, *settings)
			},
			Received: topic.Lines, Outage: b.gate,
		}
	}})
}

func (b broker) secure(t *testing.T) {
	topic := testbed.CreateTopic(t, b.Address, "secure", 1, nil)
	mutual := fmt.Sprintf("{ca: %s, cert: %[1]s, key: %s}", b.Cert.CertFile, b.Cert.KeyFile)
	login := func(tls, mechanism, password string) string {
		return fmt.Sprintf(`url: "kafka://%s/secure", timeout: 14s, tls: %s, sasl: {mechanism: %s, username: %s, password: %s}`,
			b.SecureAddress, tls, mechanism, testbed.KafkaUser, password)
	}
	for _, mechanism := range []string{"plain", "scram-sha-256", "SCRAM-SHA-512"} {
		h := testbed.StartHotpath(t, oneSink(login(mutual, mechanism, testbed.KafkaPassword)))
		h.Send(testbed.Track("u", mechanism))
		awaitDelivery(h)
		assert.Contains(t, h.CLI("check", "--connect").Output(t), "/secure): ok")
	}
	assert.Equal(t, []string{"plain", "scram-sha-256", "SCRAM-SHA-512"}, testbed.MessageIDs(topic.Lines()))

	requireNamed(t, login(mutual, "scram-sha-256", "hush"), "SASL_AUTHENTICATION_FAILED")
	requireNamed(t, login("{}", "plain", "hush"), "certificate signed by unknown authority")
	requireNamed(t, `url: "kafka://`+b.SecureAddress+`/secure"`, "(?i)tls")
	requireNamed(t, `url: "kafka://`+b.Address+`/absent"`, "the topic absent does not exist")
	requireNamed(t, `url: "kafka://`+testbed.FreeAddress(t)+`/events"`, "connection refused")
}

func (b broker) input(t *testing.T) {
	topic := testbed.CreateTopic(t, b.Address, "transactions", 1, nil)
	producer, err := kgo.NewClient(kgo.SeedBrokers(b.Address), kgo.DefaultProduceTopic(topic.Name), kgo.TransactionalID("billing"))
	require.NoError(t, err)
	defer producer.Close()
	for _, commit := range []kgo.TransactionEndTry{kgo.TryAbort, kgo.TryCommit, kgo.TryAbort} {
		require.NoError(t, producer.BeginTransaction())
		require.NoError(t, producer.ProduceSync(t.Context(), kgo.StringRecord(testbed.Track("u", fmt.Sprint(commit)))).FirstErr())
		require.NoError(t, producer.EndTransaction(t.Context(), commit))
	}
	h := testbed.StartHotpath(t, fmt.Sprintf(`ingest: {sinks: [{name: out, url: "file://data/events", roll_age: 50ms}], inputs: [{name: in, url: "kafka://%s/%s",
  tls: {ca: %s, cert: %[3]s, key: %s}, sasl: {mechanism: SCRAM-SHA-512, username: %s, password: %s}}]}`,
		b.SecureAddress, topic.Name, b.Cert.CertFile, b.Cert.KeyFile, testbed.KafkaUser, testbed.KafkaPassword))
	h.WaitFor("three records and their markers", func() bool { return topic.Committed("hotpath") == 6 })
	assert.Equal(t, []string{"true"}, testbed.MessageIDs(h.Archived()))
	assert.Zero(t, h.Metric("hotpath_input_lost_records_total")+h.Metric("hotpath_input_rejected_records_total"))
	assert.Contains(t, h.CLI("check", "--connect").Output(t), "/transactions): ok")
}

func (b broker) rollingRestart(t *testing.T) {
	topic := testbed.CreateTopic(t, b.Address, "shared", 6, nil)
	const settings = "drain_delay: 700ms\ningest: {sources: [{name: web, write_key: test-key}], sinks: [{name: out, url: %q}]}"
	nodes := make([]*testbed.Hotpath, 3)
	for i := range nodes {
		nodes[i] = testbed.StartHotpath(t, fmt.Sprintf(settings, topic.URL()))
	}
	traffic := testbed.StartTraffic(t, testbed.StartHAProxy(t, nodes...))
	awaitShare := func(h *testbed.Hotpath) {
		h.WaitFor("the node to get traffic", func() bool { return h.Metric("hotpath_sink_delivered_events_total") >= 100 })
	}
	for _, h := range nodes {
		awaitShare(h)
		require.Zero(t, h.Stop())
		traffic.WaitForMore(100)
		awaitShare(h.Start())
	}
	acked := traffic.Stop()
	for _, h := range nodes {
		require.Zero(t, h.Stop())
		assert.Contains(t, h.CLI("drain").Output(t), "every sink has every event")
	}
	firstIDs(t, topic.Lines(), acked)
}

func (b broker) outage(t *testing.T) {
	topic := testbed.CreateTopic(t, b.Address, "outage", 3, nil)
	settings := oneSink(`url: "` + topic.URL() + `"`)
	h := testbed.StartHotpath(t, settings)
	// A stop that waited for the dead broker would outlast the test's patience.
	stopping := testbed.StartHotpath(t, "shutdown_timeout: 1h\n"+oneSink(`url: "`+testbed.CreateTopic(t, b.Address, "other", 1, nil).URL()+`"`))
	stopping.Send(testbed.Track("u", "before"))
	traffic := testbed.StartTraffic(t, h.URL)
	h.WaitFor("delivery", func() bool { return h.Metric("hotpath_sink_delivered_events_total") >= 500 })

	b.Kill()
	stopping.Send(testbed.Track("u", "during"))
	stopping.Signal(syscall.SIGTERM)
	awaitFailing(h)
	traffic.WaitForMore(500)
	h.Kill()
	h.Start()
	traffic.WaitForMore(500)
	assert.Regexp(t, `out +failing .*cannot connect to a broker`, h.CLI("status").Output(t))
	acked := traffic.Stop()
	require.Zero(t, stopping.Wait())

	b.Start()
	awaitDelivery(h)
	last := map[byte]string{}
	for _, id := range firstIDs(t, topic.Lines(), acked) {
		require.Greater(t, id, last[id[0]], "a user's events are out of order")
		last[id[0]] = id
	}
	require.Equal(t, http.StatusOK, testbed.Do(t, http.MethodGet, h.URL+"/readyz/ingest", "").Status)
}
