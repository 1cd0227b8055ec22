package kafka

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Check implements sink.Sink. It also tries each leader at the address that it advertises, the
// compression, and the request that idempotent writes begin with.
func (s *Sink) Check(ctx context.Context) error {
	if s.isEventHubs && s.compression != "none" && s.compression != "gzip" {
		return fmt.Errorf("the sink's `compression` is %s, which Azure Event Hubs refuses; set it to none", s.compression)
	}
	s.Close()
	topic, err := s.connect(ctx)
	if err != nil {
		return err
	}
	// The mask is negative or empty from a broker that does not say.
	if allowed := topic.AuthorizedOperations; allowed > 0 && allowed&(1<<kmsg.ACLOperationWrite) == 0 {
		return fmt.Errorf("this user may not write to the topic %s", s.topic)
	}
	if err := s.checkLeaders(ctx, topic); err != nil {
		return err
	}
	if err := s.getProducerID(ctx); err != nil {
		return err
	}
	return s.checkCompression(ctx, topic)
}

func (s *Sink) checkLeaders(ctx context.Context, topic *kmsg.MetadataResponseTopic) error {
	reached := map[int32]bool{}
	noTopics := &kmsg.MetadataRequest{Topics: []kmsg.MetadataRequestTopic{}}
	for _, p := range topic.Partitions {
		if p.Leader < 0 {
			return fmt.Errorf("partition %d of %s has no leader", p.Partition, s.topic)
		}
		if reached[p.Leader] {
			continue
		}
		if _, err := s.ask(ctx, s.client.Broker(int(p.Leader)), noTopics); err != nil {
			return fmt.Errorf("cannot connect to broker %d at the address in its advertised.listeners: %w", p.Leader, err)
		}
		reached[p.Leader] = true
	}
	return nil
}

// The first versions of Produce that have record batches, and zstd. To a broker that is older the
// client sends neither.
const versionWithBatches, versionWithZstd = 3, 7

// checkCompression produces a compressed batch of no records. Any broker refuses that, and one that
// looks at the compression first says so. Every other outcome shows nothing.
func (s *Sink) checkCompression(ctx context.Context, topic *kmsg.MetadataResponseTopic) error {
	if s.compression == "none" || len(topic.Partitions) == 0 {
		return nil
	}
	batch, err := emptyBatch(codecs[s.compression])
	if err != nil {
		return err
	}
	partition := topic.Partitions[0]
	request := kmsg.NewPtrProduceRequest()
	request.Topics = []kmsg.ProduceRequestTopic{{
		Topic: s.topic, TopicID: topic.TopicID,
		Partitions: []kmsg.ProduceRequestTopicPartition{{Partition: partition.Partition, Records: batch}},
	}}
	response, _ := s.ask(ctx, s.client.Broker(int(partition.Leader)), request)
	answer, _ := response.(*kmsg.ProduceResponse)
	if answer == nil || answer.Version < versionWithBatches || s.compression == "zstd" && answer.Version < versionWithZstd {
		return nil
	}
	for _, t := range answer.Topics {
		for _, p := range t.Partitions {
			if refusal := kerr.ErrorForCode(p.ErrorCode); isAboutCompression(refusal) {
				return s.explain(refusal)
			}
		}
	}
	return nil
}

// Event Hubs answers with the second.
func isAboutCompression(err error) bool {
	return errors.Is(err, kerr.UnsupportedCompressionType) || errors.Is(err, kerr.UnsupportedForMessageFormat)
}

// emptyBatch has no records, and offsets for one, so that no broker stores it.
func emptyBatch(codec kgo.CompressionCodec) ([]byte, error) {
	compressor, err := kgo.DefaultCompressor(codec)
	if err != nil {
		return nil, err
	}
	records, codecType := compressor.Compress(new(bytes.Buffer), nil)
	now := time.Now().UnixMilli()
	batch := kmsg.RecordBatch{
		PartitionLeaderEpoch: -1, Magic: 2, Attributes: int16(codecType), FirstTimestamp: now, MaxTimestamp: now,
		ProducerID: -1, ProducerEpoch: -1, FirstSequence: -1, Records: records,
	}
	encoded := batch.AppendTo(nil)

	// The length and the checksum each cover what follows them.
	const lengthAt, checksumAt = 8, 17
	binary.BigEndian.PutUint32(encoded[lengthAt:], uint32(len(encoded)-lengthAt-4))
	binary.BigEndian.PutUint32(encoded[checksumAt:], crc32.Checksum(encoded[checksumAt+4:], crc32.MakeTable(crc32.Castagnoli)))
	return encoded, nil
}
