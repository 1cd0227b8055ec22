package kafka

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"iter"
	"math"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	// recordBatchBytes ends a record batch before compression, unless its first event is larger.
	recordBatchBytes = 512 << 10
	// maxRecordBytes leaves room for the headers in a broker's default max.message.bytes of old.
	maxRecordBytes = 999_900
	// recordOverhead is the most that a record takes beyond its key and value.
	recordOverhead  = 15
	batchHeaderSize = 61
)

// An entry is an event, with its place in the request.
type entry struct {
	key, value []byte
	place      int
}

// A recordBatch is a partition's next events, as a broker stores them.
type recordBatch struct {
	partition       *partition
	events, rawSize int
	// encoded is nil for an event that is too large.
	encoded []byte
}

// An encoder makes record batches. Where one ends depends only on the events from its first on, so that
// a retry has the same batches, which is how a broker knows a repeat.
type encoder struct {
	compressor kgo.Compressor
	producer   producer
	now        int64
}

type scratch struct {
	records    []byte
	compressed bytes.Buffer
}

var scratches = sync.Pool{New: func() any { return new(scratch) }}

func newEncoder(compressor kgo.Compressor, p producer) encoder {
	return encoder{compressor, p, time.Now().UnixMilli()}
}

// batches goes round the partitions, with what they have unsent at the time of this call.
func (e encoder) batches(partitions []*partition) iter.Seq[recordBatch] {
	left := make([]partition, len(partitions))
	for i, p := range partitions {
		left[i] = *p
	}
	return func(yield func(recordBatch) bool) {
		for isLeft := true; isLeft; {
			isLeft = false
			for i := range left {
				p := &left[i]
				if len(p.unsent) == 0 {
					continue
				}
				b := e.encode(p.unsent, p.sequence)
				b.partition = partitions[i]
				p.unsent, p.sequence, isLeft = p.unsent[b.events:], sequenceAfter(p.sequence, b.events), true
				if !yield(b) {
					return
				}
			}
		}
	}
}

func sequenceAfter(sequence int32, events int) int32 {
	return (sequence + int32(events)) & math.MaxInt32
}

// encode takes as many of the first events as fit.
func (e encoder) encode(events []entry, sequence int32) (b recordBatch) {
	if size := len(events[0].key) + len(events[0].value); size > maxRecordBytes {
		return recordBatch{events: 1, rawSize: size}
	}
	s := scratches.Get().(*scratch)
	defer scratches.Put(s)
	s.records = s.records[:0]
	for ; b.events < len(events); b.events++ {
		next := &events[b.events]
		if b.events > 0 && len(s.records)+len(next.key)+len(next.value)+recordOverhead > recordBatchBytes {
			break
		}
		s.records = appendRecord(s.records, b.events, next)
	}
	records, codec := s.records, kgo.CodecNone
	if e.compressor != nil {
		s.compressed.Reset()
		if smaller, used := e.compressor.Compress(&s.compressed, records); smaller != nil && len(smaller) < len(records) {
			records, codec = smaller, used
		}
	}
	b.rawSize, b.encoded = len(s.records), e.wrap(records, codec, int32(b.events), sequence)
	return b
}

// appendRecord writes a record with no headers, and with its batch's time.
func appendRecord(b []byte, number int, e *entry) []byte {
	keyLength := int64(len(e.key))
	if e.key == nil {
		keyLength = -1
	}
	var room [recordOverhead]byte
	head := binary.AppendVarint(binary.AppendVarint(append(room[:0], 0, 0), int64(number)), keyLength)
	valueLength := binary.AppendVarint(head[len(head):], int64(len(e.value)))

	b = binary.AppendVarint(b, int64(len(head)+len(e.key)+len(valueLength)+len(e.value)+1))
	b = append(append(append(append(b, head...), e.key...), valueLength...), e.value...)
	return append(b, 0)
}

// wrap puts a batch's header before its records. One of no records has offsets for one.
func (e encoder) wrap(records []byte, codec kgo.CompressionCodecType, count, sequence int32) []byte {
	if e.producer == noProducer {
		sequence = -1
	}
	batch := kmsg.RecordBatch{
		PartitionLeaderEpoch: -1, Magic: 2, Attributes: int16(codec), LastOffsetDelta: max(0, count-1), FirstTimestamp: e.now, MaxTimestamp: e.now,
		ProducerID: e.producer.id, ProducerEpoch: e.producer.epoch, FirstSequence: sequence, NumRecords: count, Records: records,
	}
	encoded := batch.AppendTo(make([]byte, 0, batchHeaderSize+len(records)))

	// The length and the checksum each cover what follows them.
	const lengthAt, checksumAt = 8, 17
	binary.BigEndian.PutUint32(encoded[lengthAt:], uint32(len(encoded)-lengthAt-4))
	binary.BigEndian.PutUint32(encoded[checksumAt:], crc32.Checksum(encoded[checksumAt+4:], crc32.MakeTable(crc32.Castagnoli)))
	return encoded
}
