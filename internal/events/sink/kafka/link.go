package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"hotpath/internal/events/sink"
)

const (
	// requestBytes limits the record batches of a request, each counted with partitionOverhead. Azure Event
	// Hubs closes the connection on a request of over 1,046,528 bytes.
	requestBytes, partitionOverhead = 1_020_000, 16
	// ampleRequest is the size of events from which a request goes as soon as its broker is free.
	ampleRequest = 256 << 10
)

// A link is a client, with what it knows of the topic and what the brokers know of it.
type link struct {
	*Connector
	client     *kgo.Client
	compressor kgo.Compressor
	idempotent bool
	producer   producer

	topic      *Description
	described  time.Time
	partitions []*partition
}

// A producer is the identity under which a broker counts records, and so drops a request's repeat.
type producer struct {
	id    int64
	epoch int16
}

var noProducer = producer{-1, -1}

// A partition has the events of the Send in hand that are meant for it.
type partition struct {
	id, leader int32
	// sequence is the number of the first that is unsent.
	sequence int32
	// unsent is the end of dealt that has not been acknowledged.
	dealt, unsent []entry
	// err has ended the present try. Nothing behind a failure is sent, which keeps the order.
	err error
}

func newLink(c *Connector, compressor kgo.Compressor, idempotent bool) (*link, error) {
	client, err := c.NewClient()
	if err != nil {
		return nil, err
	}
	return &link{Connector: c, client: client, compressor: compressor, idempotent: idempotent, producer: noProducer}, nil
}

// describe learns the partitions and their leaders.
func (l *link) describe(ctx context.Context) error {
	topic, err := l.Describe(ctx, l.client)
	if err != nil {
		return err
	}
	if len(topic.Partitions) == 0 {
		return fmt.Errorf("the topic %s has no partitions yet", l.Name)
	}
	if l.topic != nil && (topic.TopicID != l.topic.TopicID || len(topic.Partitions) < len(l.partitions)) {
		return fmt.Errorf("the topic %s was deleted and made again", l.Name)
	}
	l.topic, l.described = topic, time.Now()
	for len(l.partitions) < len(topic.Partitions) {
		l.partitions = append(l.partitions, &partition{id: int32(len(l.partitions)), leader: -1})
	}
	for _, p := range topic.Partitions {
		if p.Partition >= 0 && int(p.Partition) < len(l.partitions) {
			l.partitions[p.Partition].leader = p.Leader
		}
	}
	return nil
}

// identify makes the request that idempotent writes begin with, unless the link has its producer.
func (l *link) identify(ctx context.Context) error {
	if !l.idempotent || l.producer != noProducer {
		return nil
	}
	response, err := l.Ask(ctx, l.client, kmsg.NewPtrInitProducerIDRequest())
	answer, _ := response.(*kmsg.InitProducerIDResponse)
	if err == nil {
		err = kerr.ErrorForCode(answer.ErrorCode)
	}
	if kerr.IsRetriable(err) { // A broker that has just started has no ids yet.
		return err
	}
	if err != nil {
		return fmt.Errorf("the broker gives no producer id (InitProducerID); if it lacks idempotent writes, or this user lacks "+
			"IDEMPOTENT_WRITE on the cluster, set `idempotent: false`: %w", err)
	}
	l.producer = producer{answer.ProducerID, answer.ProducerEpoch}
	for _, p := range l.partitions {
		p.sequence = 0
	}
	return nil
}

// deal gives each event to its partition: by murmur2 of its key, as in Java.
func (l *link) deal(events []sink.Record) []*partition {
	for _, p := range l.partitions {
		clear(p.dealt)
		p.dealt = p.dealt[:0]
	}
	partitioner, keyed := kgo.StickyKeyPartitioner(nil).ForTopic(l.Name), new(kgo.Record)
	for place, e := range events {
		keyed.Key = e.Line.Key()
		p := l.partitions[partitioner.Partition(keyed, len(l.partitions))]
		p.dealt = append(p.dealt, entry{keyed.Key, e.Line, place})
	}
	for _, p := range l.partitions {
		p.unsent = p.dealt
	}
	return l.partitions
}

// produceTo gets the partitions' events to their leader, or leaves the error in each. One request is out
// at a time, and the next is compressed meanwhile.
func (l *link) produceTo(ctx context.Context, leader int32, partitions []*partition) {
	requests, batches := make(chan []recordBatch), newEncoder(l.compressor, l.producer).batches(partitions)
	encoding, stop := context.WithCancel(ctx)
	defer stop()
	go func() {
		defer close(requests)
		var request []recordBatch
		size, raw := 0, 0
		for b := range batches {
			isSecond := slices.ContainsFunc(request, func(other recordBatch) bool { return other.partition == b.partition })
			if isSecond || size+len(b.encoded)+partitionOverhead > requestBytes {
				requests <- request
				request, size, raw = nil, 0, 0
			}
			if encoding.Err() != nil {
				return
			}
			request, size, raw = append(request, b), size+len(b.encoded)+partitionOverhead, raw+b.rawSize
			if raw >= ampleRequest {
				select {
				case requests <- request:
					request, size, raw = nil, 0, 0
				default:
				}
			}
		}
		requests <- request
	}()

	var failure error
	for request := range requests {
		if failure == nil {
			failure = l.send(ctx, leader, request)
		}
		if failure != nil {
			stop()
		}
	}
	for _, p := range partitions {
		if len(p.unsent) > 0 {
			p.err = cmp.Or(p.err, failure, ctx.Err())
		}
	}
}

// versionWithBatches is the first version of Produce that has record batches.
const versionWithBatches = 3

var (
	errUnanswered = errors.New("the broker's answer leaves out a partition")
	errTooOld     = errors.New("the broker is older than Kafka 0.11")
)

// send makes one request, and notes in each partition how its batch fared. Its error is of the whole request.
func (l *link) send(ctx context.Context, leader int32, batches []recordBatch) error {
	topic := kmsg.ProduceRequestTopic{Topic: l.Name, TopicID: l.topic.TopicID}
	sent := map[int32]recordBatch{}
	for _, b := range batches {
		if p := b.partition; p.err == nil && b.encoded == nil {
			p.err = fmt.Errorf("%w (uncompressed_bytes=%d)", kerr.MessageTooLarge, b.rawSize)
		} else if p.err == nil {
			topic.Partitions = append(topic.Partitions, kmsg.ProduceRequestTopicPartition{Partition: p.id, Records: b.encoded})
			sent[p.id] = b
		}
	}
	if len(sent) == 0 {
		return nil
	}
	if leader < 0 {
		return kerr.LeaderNotAvailable
	}
	const allReplicas = -1
	request := &kmsg.ProduceRequest{Acks: allReplicas, TimeoutMillis: int32(l.timeout.Milliseconds()), Topics: []kmsg.ProduceRequestTopic{topic}}
	response, err := l.Ask(ctx, l.client.Broker(int(leader)), request)
	if err != nil {
		return err
	}
	if response.GetVersion() < versionWithBatches {
		return errTooOld
	}
	for _, answered := range response.(*kmsg.ProduceResponse).Topics {
		for _, answer := range answered.Partitions {
			if b, ok := sent[answer.Partition]; ok {
				b.settle(kerr.ErrorForCode(answer.ErrorCode))
				delete(sent, answer.Partition)
			}
		}
	}
	if len(sent) > 0 {
		return errUnanswered
	}
	return nil
}

func (b *recordBatch) settle(refusal error) {
	p := b.partition
	if refusal != nil && !errors.Is(refusal, kerr.DuplicateSequenceNumber) {
		p.err = refusal
		return
	}
	p.unsent, p.sequence = p.unsent[b.events:], sequenceAfter(p.sequence, b.events)
}
