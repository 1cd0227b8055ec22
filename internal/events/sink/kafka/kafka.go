// Package kafka is the sink that produces each event as a record, keyed by its user.
package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"hotpath/internal/events/sink"
	"hotpath/internal/platform/config"
)

const (
	batchBytes = 8 << 20
	maxRecords = 50_000
	// requestBytes makes several requests of a batch, so that a broker stores one while the next is
	// being compressed, and a slow link shows progress. Azure Event Hubs closes the connection on one
	// of over 1,046,528 bytes, and the client needs room for a record batch of 1,000,012.
	requestBytes = 1_024_000
	// The client's own retries are quick and few. They cover a change of leader; the sender,
	// which reports what is wrong, covers the rest.
	retries, retryPause = 8, 250 * time.Millisecond
)

// A Sink produces to one topic.
type Sink struct {
	topic       string
	timeout     time.Duration
	compression string
	idempotent  bool
	isEventHubs bool
	iam         *iamLogin // or nil
	options     []kgo.Opt
	records     []kgo.Record
	order       orderGuard
	// client is dropped after a failure, with all that it had learnt: a cluster may come back with
	// other brokers, or with a new topic of the same name.
	client *kgo.Client
}

// New returns a sink for a kafka:// URL. It fails when no record has been acknowledged for the timeout.
func New(ctx context.Context, u config.URL, c Config) (*Sink, error) {
	brokers, topic, err := split(u)
	if err != nil {
		return nil, err
	}
	timeout := c.Wait.Timeout
	s := &Sink{
		topic: topic, timeout: timeout, compression: c.Compression, idempotent: c.Idempotent, isEventHubs: isEventHubs(brokers),
	}
	s.options = []kgo.Opt{
		kgo.SeedBrokers(brokers...), kgo.ClientID("hotpath"), kgo.DisableClientMetrics(),
		kgo.DefaultProduceTopic(topic), kgo.ProducerBatchCompression(codecs[c.Compression]),
		kgo.RecordPartitioner(kgo.StickyKeyPartitioner(nil)), // murmur2, as in Java
		kgo.ManualFlushing(), kgo.ProducerLinger(0), kgo.WithHooks(&s.order),
		kgo.MaxBufferedRecords(maxRecords), kgo.BrokerMaxWriteBytes(requestBytes),
		kgo.RecordRetries(retries), kgo.RequestRetries(len(brokers)),
		kgo.RetryBackoffFn(func(int) time.Duration { return retryPause }), kgo.MetadataMinAge(retryPause),
		kgo.ProduceRequestTimeout(timeout),
		// Well inside the timeout, so that a broker that is gone leaves time to ask the next.
		kgo.Dialer(dialer(c.TLS, timeout/3)), kgo.RequestTimeoutOverhead(max(timeout/2, time.Second)),
	}
	if c.Idempotent {
		s.options = append(s.options, kgo.AllowIdempotentProduceCancellation())
	} else {
		// The client then has one request out to a broker, which keeps the order.
		s.options = append(s.options, kgo.DisableIdempotentWrite())
	}
	switch {
	case c.SASL == nil:
	case c.SASL.Mechanism == mechanismIAM:
		s.iam, err = newIAMLogin(ctx, c.SASL.Profile, brokers[0])
		if err != nil {
			return nil, err
		}
		s.options = append(s.options, kgo.SASL(s.iam.mechanism()))
	default:
		s.options = append(s.options, kgo.SASL(c.SASL.withPassword()))
	}
	return s, nil
}

// Policy implements sink.Sink. It needs no linger: what arrives during one batch makes the next.
func (s *Sink) Policy() sink.Policy {
	return sink.Policy{MaxBytes: batchBytes, RequestEvents: maxRecords}
}

// Send implements sink.Sink.
func (s *Sink) Send(ctx context.Context, r sink.Request) error {
	if s.client == nil {
		if _, err := s.connect(ctx); err != nil {
			return err
		}
		if err := s.getProducerID(ctx); err != nil {
			return err
		}
	}
	failed, err := s.produce(ctx, r.Records)
	switch {
	case err == nil:
		return nil
	case isTooLarge(err):
		return &sink.Failure{Cause: sink.TooLarge, Unsent: failed, Err: fmt.Errorf("the topic's max.message.bytes: %w", err)}
	case errors.Is(err, kerr.InvalidRecord):
		return &sink.Failure{Cause: sink.Rejected, Unsent: failed, Err: s.explain(err)}
	}
	s.Close()
	return &sink.Failure{Unsent: failed, Err: s.explain(err)}
}

func (s *Sink) explain(refusal error) error {
	if s.compression != "none" && isAboutCompression(refusal) {
		return fmt.Errorf("the sink's `compression` is %s, which the broker refuses; set it to none: %w", s.compression, refusal)
	}
	return fmt.Errorf("cannot produce to %s: %w", s.topic, refusal)
}

func isTooLarge(err error) bool {
	return errors.Is(err, kerr.MessageTooLarge) || errors.Is(err, kerr.RecordListTooLarge)
}

// produce returns the places of the events that were not acknowledged, in order, and the first one's error.
func (s *Sink) produce(ctx context.Context, events []sink.Record) (failed []int, err error) {
	var promises sync.WaitGroup
	var answered atomic.Int64
	errs := map[*kgo.Record]error{} // The client keeps its promises one at a time.
	promise := func(r *kgo.Record, err error) {
		if err != nil {
			errs[r] = err
			s.order.release(r)
		}
		answered.Add(1)
		promises.Done()
	}
	promises.Add(len(events))
	s.records = slices.Grow(s.records[:0], len(events))[:len(events)]
	s.order.holdUntil(&s.records[len(events)-1])
	now := time.Now()
	for i, e := range events {
		s.records[i] = kgo.Record{Key: e.Line.Key(), Value: e.Line, Timestamp: now}
		s.client.Produce(ctx, &s.records[i], promise)
	}
	stalled := s.await(ctx, &answered)
	if stalled != nil {
		s.Close() // which fails the rest
	}
	promises.Wait()
	for i := range events {
		if e := errs[&s.records[i]]; e != nil {
			failed = append(failed, i)
			err = cmp.Or(err, e)
		}
	}
	if err != nil && stalled != nil {
		err = stalled
	}
	return failed, err
}

// await sends what has been produced, for as long as answers keep coming.
func (s *Sink) await(ctx context.Context, answered *atomic.Int64) error {
	const looks = 8 // in a timeout
	for seen, idle := int64(0), 0; idle < looks; idle++ {
		look, cancel := context.WithTimeout(ctx, s.timeout/looks)
		err := s.client.Flush(look)
		cancel()
		if err == nil || ctx.Err() != nil {
			return err
		}
		if now := answered.Load(); now > seen {
			seen, idle = now, -1
		}
	}
	return fmt.Errorf("no acknowledgement in time (the `timeout` is %v)", s.timeout)
}

// Close implements sink.Sink.
func (s *Sink) Close() {
	if s.client != nil {
		s.client.Close()
		s.client = nil
	}
}
