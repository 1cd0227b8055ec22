package testbed

import (
	"context"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

// A Topic is a Kafka topic, as a consumer sees it.
type Topic struct {
	Broker, Name string

	t T
}

// CreateTopic makes a topic on a broker that asks for no credentials. settings may be nil.
func CreateTopic(t T, broker, name string, partitions int32, settings map[string]*string) Topic {
	t.Helper()
	topic := Topic{broker, name, t}
	topic.with(func(ctx context.Context, client *kgo.Client) {
		_, err := kadm.NewClient(client).CreateTopic(ctx, partitions, 1, settings, name)
		Must(t, err)
	})
	WaitFor(t, "the topic to have leaders", func() bool { _, err := topic.count(); return err == nil })
	return topic
}

// URL is the value for a sink's url.
func (topic Topic) URL() string { return "kafka://" + topic.Broker + "/" + topic.Name }

func (topic Topic) with(use func(context.Context, *kgo.Client), options ...kgo.Opt) {
	client, err := kgo.NewClient(append(options, kgo.SeedBrokers(topic.Broker), kgo.DisableClientMetrics(),
		kgo.MetadataMinAge(50*time.Millisecond), kgo.RetryBackoffFn(func(int) time.Duration { return 50 * time.Millisecond }))...)
	Must(topic.t, err)
	defer client.Close()
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	defer cancel()
	use(ctx, client)
}

func (topic Topic) count() (n int, err error) {
	topic.with(func(ctx context.Context, client *kgo.Client) {
		var ends kadm.ListedOffsets
		ends, err = kadm.NewClient(client).ListEndOffsets(ctx, topic.Name)
		if err == nil {
			err = ends.Error()
		}
		ends.Each(func(end kadm.ListedOffset) { n += int(end.Offset) })
	})
	return n, err
}

// Count is how many records the topic has.
func (topic Topic) Count() (n int) {
	topic.t.Helper()
	WaitFor(topic.t, "the topic's offsets", func() bool {
		var err error
		n, err = topic.count()
		return err == nil
	})
	return n
}

// Records returns all that the topic has, each partition's in order.
func (topic Topic) Records() (records []*kgo.Record) {
	topic.t.Helper()
	n := topic.Count()
	topic.with(func(ctx context.Context, client *kgo.Client) {
		for len(records) < n {
			records = append(records, client.PollFetches(ctx).Records()...)
			Must(topic.t, ctx.Err())
		}
	}, kgo.ConsumeTopics(topic.Name), kgo.FetchMaxWait(50*time.Millisecond))
	return records
}

// Produce writes records as another program would, and fills in where each went. One with a key goes to
// that key's partition, and any other to the first.
func (topic Topic) Produce(records ...*kgo.Record) {
	topic.t.Helper()
	byKey := kgo.BasicConsistentPartitioner(func(name string) func(*kgo.Record, int) int {
		keyed := kgo.StickyKeyPartitioner(nil).ForTopic(name)
		return func(r *kgo.Record, partitions int) int {
			if r.Key == nil {
				return 0
			}
			return keyed.Partition(r, partitions)
		}
	})
	topic.with(func(ctx context.Context, client *kgo.Client) {
		Must(topic.t, client.ProduceSync(ctx, records...).FirstErr())
	}, kgo.DefaultProduceTopic(topic.Name), kgo.RecordPartitioner(byKey))
}

// Committed adds up a group's offsets.
func (topic Topic) Committed(group string) (n int) {
	topic.t.Helper()
	topic.with(func(ctx context.Context, client *kgo.Client) {
		offsets, _ := kadm.NewClient(client).FetchOffsets(ctx, group) // A group that does not exist yet has none.
		for _, offset := range offsets[topic.Name] {
			n += int(max(0, offset.At))
		}
	})
	return n
}

// DeleteBelow does to the first partition what retention does.
func (topic Topic) DeleteBelow(offset int64) {
	topic.t.Helper()
	topic.with(func(ctx context.Context, client *kgo.Client) {
		deleted, err := kadm.NewClient(client).DeleteRecords(ctx, kadm.Offsets{topic.Name: {0: {Topic: topic.Name, At: offset}}})
		Must(topic.t, errors.Join(err, deleted.Error()))
	})
}

// Lines returns the values of Records.
func (topic Topic) Lines() (lines []string) {
	topic.t.Helper()
	for _, r := range topic.Records() {
		lines = append(lines, string(r.Value))
	}
	return lines
}
