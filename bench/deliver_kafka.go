package main

import (
	"fmt"
	"path/filepath"
	"time"

	"hotpath/internal/testbed"
)

const benchPartitions = 6

func startBenchKafka(b *B) *testbed.Kafka {
	broker := testbed.NewKafka(b, "")
	b.Logf("starting Kafka")
	broker.Start()
	// Pinned only now, because Java starts slowly on one core.
	testbed.Command{Args: []string{"taskset", "-a", "-p", "-c", loadCPU, fmt.Sprint(broker.PID())}}.Output(b)
	return broker
}

// deliverKafka times `hotpath drain` from its start to its exit. The bare producer is timed only
// from its first record to its last acknowledgement, with keys and values ready in memory.
func deliverKafka(b *B) {
	broker := startBenchKafka(b)
	spooled, events := spoolBacklog(b, 500_000)
	producer, topics := testbed.Build(b, "bench/peers/producer"), 0

	// The stored lines are what the producer is to send.
	archiver := copyData(b, spooled, sinkSettings(`url: "file://events"`))
	archiver.CLI("drain").Output(b)
	files := testbed.ArchiveFiles(filepath.Join(archiver.Command.Dir, "events"))

	measure := func(name string, send func(*B, testbed.Topic) time.Duration) func(*B) float64 {
		return func(b *B) float64 {
			topics++
			topic := testbed.CreateTopic(b, broker.Address, fmt.Sprint("round-", topics), benchPartitions, nil)
			rate := float64(events) / send(b, topic).Seconds()
			if got := topic.Count(); got != events {
				b.Fatalf("%s delivered %d of %d events", name, got, events)
			}
			b.Logf("%-8s %7.0f events/s", name, rate)
			return rate
		}
	}
	ours := measure("hotpath", func(b *B, topic testbed.Topic) time.Duration {
		drain := copyData(b, spooled, sinkSettings(`url: "`+topic.URL()+`"`)).CLI("drain")
		drain.CPUs = serverCPU
		started := time.Now()
		drain.Output(b)
		return time.Since(started)
	})
	theirs := measure("franz-go", func(b *B, topic testbed.Topic) time.Duration {
		took, err := time.ParseDuration(testbed.Command{Args: append([]string{producer, topic.Broker, topic.Name}, files...), CPUs: serverCPU}.Output(b))
		testbed.Must(b, err)
		return took
	})
	b.Logf("warming the broker up")
	for range 3 {
		scoped(b, theirs)
	}
	b.Logf("%.2fx the bare producer (median of 5 rounds of %d events)", medianRatio(b, 5, ours, theirs), events)
}
