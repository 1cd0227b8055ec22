package kafka

import (
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"hotpath/internal/platform/tlsclient"
)

func dialer(trust *tlsclient.Config, timeout time.Duration) func(context.Context, string, string) (net.Conn, error) {
	dial := new(net.Dialer).DialContext
	if trust != nil {
		dial = trust.Dial
	}
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		ctx, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()
		return dial(ctx, network, address)
	}
}

// connect makes the client and asks about the topic, which names most faults sooner and more
// clearly than a record that fails.
func (s *Sink) connect(ctx context.Context) (_ *kmsg.MetadataResponseTopic, err error) {
	s.client, err = kgo.NewClient(s.options...)
	if err != nil {
		return nil, err
	}
	request := kmsg.NewPtrMetadataRequest()
	request.Topics = []kmsg.MetadataRequestTopic{{Topic: &s.topic}}
	request.IncludeTopicAuthorizedOperations = true
	response, err := s.ask(ctx, s.client, request)
	if err != nil {
		s.Close()
		return nil, fmt.Errorf("cannot connect to a broker: %w", err)
	}
	topics := response.(*kmsg.MetadataResponse).Topics
	err = kerr.UnknownTopicOrPartition
	if len(topics) == 1 {
		err = kerr.ErrorForCode(topics[0].ErrorCode)
	}
	if err == nil {
		return &topics[0], nil
	}
	s.Close()
	if errors.Is(err, kerr.UnknownTopicOrPartition) {
		return nil, fmt.Errorf("the topic %s does not exist; create it", s.topic)
	}
	return nil, fmt.Errorf("cannot use the topic %s: %w", s.topic, err)
}

// getProducerID makes the request that idempotent writes begin with. Left to the first record, its
// refusal would look like one of the record.
func (s *Sink) getProducerID(ctx context.Context) error {
	if !s.idempotent {
		return nil
	}
	client := s.client
	err := s.inTime(ctx, func(ctx context.Context) error {
		_, _, err := client.ProducerID(ctx)
		return err
	})
	if err == nil || kerr.IsRetriable(err) { // A broker that has just started has no ids yet.
		return nil
	}
	s.Close()
	return fmt.Errorf("the broker gives no producer id (InitProducerID); if it lacks idempotent writes, or this user lacks "+
		"IDEMPOTENT_WRITE on the cluster, set `idempotent: false`: %w", err)
}

func (s *Sink) ask(ctx context.Context, to kmsg.Requestor, request kmsg.Request) (response kmsg.Response, err error) {
	err = s.inTime(ctx, func(ctx context.Context) (err error) {
		response, err = to.Request(ctx, request)
		return err
	})
	return response, err
}

// inTime gives a call of the client until the timeout, and drops the client if that is not enough.
func (s *Sink) inTime(ctx context.Context, call func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	// A connection's opening exchange heeds no request's context, but does end with the client.
	client, closed := s.client, make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		client.Close()
		close(closed)
	})
	err := call(ctx)
	if !stop() {
		<-closed
		s.client = nil
		return fmt.Errorf("no answer in time (the `timeout` is %v)", s.timeout)
	}
	if s.iam != nil {
		s.iam.failed(err)
	}
	return err
}
