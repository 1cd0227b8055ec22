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
	if s.client, err = kgo.NewClient(s.options...); err != nil {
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
	if err = kerr.UnknownTopicOrPartition; len(topics) == 1 {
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

func (s *Sink) ask(ctx context.Context, to kmsg.Requestor, request kmsg.Request) (kmsg.Response, error) {
	ctx, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	// A connection's opening exchange heeds no request's context, but does end with the client.
	client, closed := s.client, make(chan struct{})
	stop := context.AfterFunc(ctx, func() { client.Close(); close(closed) })
	response, err := to.Request(ctx, request)
	if !stop() {
		<-closed
		s.client = nil
		return nil, fmt.Errorf("no answer in time (the `timeout` is %v)", s.timeout)
	}
	return response, err
}

// Check implements deliver.Sink. It also tries each leader, at the address that it advertises.
func (s *Sink) Check(ctx context.Context) error {
	s.Close()
	topic, err := s.connect(ctx)
	if err != nil {
		return err
	}
	// The mask is negative or empty from a broker that does not say.
	if allowed := topic.AuthorizedOperations; allowed > 0 && allowed&(1<<kmsg.ACLOperationWrite) == 0 {
		return fmt.Errorf("this user may not write to the topic %s", s.topic)
	}
	reached, noTopics := map[int32]bool{}, &kmsg.MetadataRequest{Topics: []kmsg.MetadataRequestTopic{}}
	for _, p := range topic.Partitions {
		if p.Leader < 0 {
			return fmt.Errorf("partition %d of %s has no leader", p.Partition, s.topic)
		}
		if !reached[p.Leader] {
			if _, err := s.ask(ctx, s.client.Broker(int(p.Leader)), noTopics); err != nil {
				return fmt.Errorf("cannot connect to broker %d at the address in its advertised.listeners: %w", p.Leader, err)
			}
			reached[p.Leader] = true
		}
	}
	return nil
}
