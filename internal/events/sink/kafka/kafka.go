// Package kafka is the sink that produces each event as a record, keyed by its user. Inputs reach their
// clusters through it too.
//
// The client library has the connections, logins and protocol, but not the producing. Its producer takes
// one record at a time, under several locks and with a callback for each, while a sink has its whole
// batch in hand and encodes it in one pass.
package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"hotpath/internal/events/sink"
	"hotpath/internal/platform/backoff"
	"hotpath/internal/platform/config"
)

const (
	batchBytes = 8 << 20
	maxRecords = 50_000
	// retries cover a change of leader. The sender, which reports what is wrong, covers the rest.
	retries = 8
	// describeEvery is how soon new partitions are used.
	describeEvery = time.Minute
)

// A Sink produces to one topic.
type Sink struct {
	connector   *Connector
	compression string
	compressor  kgo.Compressor // nil for none
	idempotent  bool
	// link is dropped after a failure, with all that it had learnt: a cluster may come back with other
	// brokers, or with a new topic of the same name.
	link *link
}

// New returns a sink for a kafka:// URL. It fails when a request has had no answer for the timeout.
func New(ctx context.Context, u config.URL, c Config) (*Sink, error) {
	topic, err := ParseTopic(u)
	if err != nil {
		return nil, err
	}
	s := &Sink{compression: c.Compression, idempotent: c.Idempotent}
	if s.compressor, err = kgo.DefaultCompressor(codecs[c.Compression]); err != nil {
		return nil, err
	}
	s.connector, err = c.Connector(ctx, topic)
	return s, err
}

// Policy implements sink.Sink. It needs no linger: what arrives during one batch makes the next.
func (s *Sink) Policy() sink.Policy {
	return sink.Policy{MaxBytes: batchBytes, RequestEvents: maxRecords}
}

// Send implements sink.Sink.
func (s *Sink) Send(ctx context.Context, r sink.Request) error {
	if err := s.connect(ctx); err != nil {
		return err
	}
	partitions := s.link.deal(r.Records)
	isSettled, err := s.produce(ctx, partitions)
	if err == nil {
		return nil
	}
	failure := &sink.Failure{Err: s.explain(err)}
	for _, p := range partitions {
		for _, e := range p.unsent {
			failure.Unsent = append(failure.Unsent, e.place)
		}
	}
	slices.Sort(failure.Unsent)
	switch {
	case isTooLarge(err):
		failure.Cause, failure.Err = sink.TooLarge, fmt.Errorf("the topic's max.message.bytes: %w", err)
	case errors.Is(err, kerr.InvalidRecord):
		failure.Cause = sink.Rejected
	}
	if !isSettled { // The next batches would be other ones under the same sequence numbers.
		s.Close()
	}
	return failure
}

// connect makes the link if there is none, and keeps what it knows of the topic fresh.
func (s *Sink) connect(ctx context.Context) (err error) {
	if s.link == nil {
		if s.link, err = newLink(s.connector, s.compressor, s.idempotent); err != nil {
			return err
		}
	}
	if time.Since(s.link.described) > describeEvery {
		err = s.link.describe(ctx)
	}
	if err != nil {
		s.Close()
	}
	return err
}

// produce returns nil once the partitions have nothing unsent. After an error, isSettled says that the
// brokers have refused whatever they did not acknowledge, so that none of it can have been stored.
func (s *Sink) produce(ctx context.Context, partitions []*partition) (isSettled bool, err error) {
	for try := 0; ; try++ {
		err = s.link.identify(ctx)
		if err == nil {
			isSettled, err = s.produceOnce(ctx, partitions)
		}
		if err == nil || try == retries || !mayPass(err) {
			return isSettled && try == 0, err
		}
		if hasForgottenProducer(err) {
			s.link.producer = noProducer
		}
		if try > 0 && backoff.Sleep(ctx, retryPause) != nil {
			return false, err
		}
		if err := s.link.describe(ctx); err != nil {
			return false, err
		}
	}
}

// produceOnce sends to all leaders at once. Of several errors it returns one that a retry cannot mend.
func (s *Sink) produceOnce(ctx context.Context, partitions []*partition) (isSettled bool, err error) {
	byLeader := map[int32][]*partition{}
	for _, p := range partitions {
		if p.err = nil; len(p.unsent) > 0 {
			byLeader[p.leader] = append(byLeader[p.leader], p)
		}
	}
	var leaders sync.WaitGroup
	for leader, led := range byLeader {
		leaders.Go(func() { s.link.produceTo(ctx, leader, led) })
	}
	leaders.Wait()

	var lasting error
	isSettled = true
	for _, p := range partitions {
		if p.err == nil {
			continue
		}
		err = cmp.Or(err, p.err)
		if !mayPass(p.err) {
			lasting = cmp.Or(lasting, p.err)
		}
		isSettled = isSettled && (isTooLarge(p.err) || errors.Is(p.err, kerr.InvalidRecord))
	}
	return isSettled, cmp.Or(lasting, err)
}

// mayPass is true of a connection that broke, and of what a broker says while its leaders change.
func mayPass(err error) bool {
	if _, isRefusal := errors.AsType[*kerr.Error](err); isRefusal {
		return kerr.IsRetriable(err) || hasForgottenProducer(err)
	}
	return kgo.IsRetryableBrokerErr(err) || isDialError(err)
}

// hasForgottenProducer is true of a broker that has lost count of this producer, as after a long silence.
func hasForgottenProducer(err error) bool {
	return errors.Is(err, kerr.UnknownProducerID) || errors.Is(err, kerr.OutOfOrderSequenceNumber) || errors.Is(err, kerr.InvalidProducerEpoch)
}

func isDialError(err error) bool {
	failed, ok := errors.AsType[*net.OpError](err)
	return ok && failed.Op == "dial"
}

func isTooLarge(err error) bool {
	return errors.Is(err, kerr.MessageTooLarge) || errors.Is(err, kerr.RecordListTooLarge)
}

func (s *Sink) explain(refusal error) error {
	if s.compression != "none" && isAboutCompression(refusal) {
		return fmt.Errorf("the sink's `compression` is %s, which the broker refuses; set it to none: %w", s.compression, refusal)
	}
	return fmt.Errorf("cannot produce to %s: %w", s.connector.Name, refusal)
}

// Close implements sink.Sink.
func (s *Sink) Close() {
	if s.link != nil {
		s.link.client.Close()
		s.link = nil
	}
}
