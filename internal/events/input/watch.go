package input

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"hotpath/internal/events/sink/kafka"
)

const (
	lookEvery = time.Second
	// joinPatience outlasts a rebalance that waits its whole minute for another member.
	joinPatience = 90 * time.Second
)

// watch asks the brokers where the partitions start and end. The client retries most faults in silence, so
// this is also how they come to light. It returns one that only another session can get over.
func (s *session) watch() error {
	var first *kafka.Description
	for {
		partitions, joined := s.held()
		topic, err := s.connector.Describe(s.ctx, s.client)
		if first == nil {
			first = topic
		}
		if err == nil {
			err = s.lookAtOffsets(partitions)
		}
		switch {
		case s.ctx.Err() != nil:
			return context.Cause(s.ctx)
		case errors.Is(err, kafka.ErrNoTopic):
			return err
		case topic != nil && topic.TopicID != first.TopicID:
			return fmt.Errorf("the topic %s was deleted and made again, with any records that had not been read", s.connector.Name)
		case err != nil:
			s.fail(err)
		case joined.IsZero() && time.Since(s.began) > joinPatience:
			return fmt.Errorf("the group %s has not let this node join within %v", s.config.Group, joinPatience)
		case !joined.IsZero() && time.Since(joined) >= lookEvery: // By then a fetch that is refused has ended the session.
			s.recovered()
		}
		select {
		case <-time.After(lookEvery):
		case <-s.assigned:
		case <-s.ctx.Done():
		}
	}
}

// What ListOffsets takes in the place of a time.
const earliest, latest = -2, -1

func (s *session) lookAtOffsets(partitions []*partition) error {
	if len(partitions) == 0 {
		return nil
	}
	asked := time.Now()
	starts, err := s.listOffsets(partitions, earliest)
	if err != nil {
		return err
	}
	ends, err := s.listOffsets(partitions, latest)
	if err != nil {
		return err
	}
	for _, p := range partitions {
		p.endsAt(ends[p.id], asked)
		// The reader finds a gap by the record behind it, so this is for one that has none.
		if p.position() == unknown || starts[p.id] >= ends[p.id] && s.isIdle.Load() {
			s.lose(p.id, p.startsAt(starts[p.id]))
		}
	}
	return nil
}

func (s *session) listOffsets(partitions []*partition, which int64) (map[int32]int64, error) {
	topic := kmsg.ListOffsetsRequestTopic{Topic: s.connector.Name}
	for _, p := range partitions {
		topic.Partitions = append(topic.Partitions, kmsg.ListOffsetsRequestTopicPartition{Partition: p.id, CurrentLeaderEpoch: -1, Timestamp: which, MaxNumOffsets: 1})
	}
	request := kmsg.NewPtrListOffsetsRequest()
	request.Topics, request.IsolationLevel = []kmsg.ListOffsetsRequestTopic{topic}, 1 // only what is committed
	response, err := s.connector.Ask(s.ctx, s.client, request)
	if err != nil {
		return nil, fmt.Errorf("cannot ask for the offsets of %s: %w", topic.Topic, err)
	}
	offsets := map[int32]int64{}
	for _, answer := range response.(*kmsg.ListOffsetsResponse).Topics {
		for _, p := range answer.Partitions {
			if err := kerr.ErrorForCode(p.ErrorCode); err != nil {
				return nil, fmt.Errorf("cannot ask for the offsets of partition %d of %s: %w", p.Partition, topic.Topic, err)
			}
			offsets[p.Partition] = p.Offset
		}
	}
	return offsets, nil
}
