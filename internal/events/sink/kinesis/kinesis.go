// Package kinesis is the sink that puts each event in a Kinesis data stream, keyed by its user.
package kinesis

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"hash/crc32"
	"regexp"
	"slices"
	"time"
	"unicode/utf16"

	sdk "github.com/aws/aws-sdk-go-v2/service/kinesis"
	"github.com/aws/aws-sdk-go-v2/service/kinesis/types"
	"golang.org/x/sync/errgroup"

	"hotpath/internal/events/deliver"
	"hotpath/internal/platform/awsclient"
	"hotpath/internal/platform/config"
)

const (
	batchBytes = 4 << 20
	// maxLanes is how many requests are out at once. One user's events all take the same lane.
	maxLanes     = 8
	maxKeyLength = 256
)

type record = types.PutRecordsRequestEntry

// A Sink puts records in one stream. No stored event is over Kinesis's 1 MiB, so it sets none aside.
type Sink struct {
	client  *sdk.Client
	timeout time.Duration
	// One of these is set.
	name, arn *string
	pending   []record
	// seqs knows each record of the batch by the address of its key.
	seqs map[*string]uint64
}

// New returns a sink that gives each request until timeout.
func New(ctx context.Context, u config.URL, settings awsclient.Config, timeout time.Duration) (*Sink, error) {
	stream, region, err := split(u)
	if err != nil {
		return nil, err
	}
	s := &Sink{timeout: timeout, name: &stream, seqs: map[*string]uint64{}}
	if region != "" {
		s.name, s.arn, settings.Region = nil, &stream, region
	}
	loaded, err := settings.Load(ctx)
	if err != nil {
		return nil, err
	}
	s.client = sdk.NewFromConfig(loaded)
	return s, nil
}

// Policy implements deliver.Sink. It needs no linger: what arrives during one flush makes the next.
func (s *Sink) Policy() deliver.Policy { return deliver.Policy{MaxBytes: batchBytes} }

// Add implements deliver.Sink.
func (s *Sink) Add(r deliver.Record) {
	key := string(r.Line.Key())
	// Kinesis counts in UTF-16, where a character takes at most as many units as it takes bytes here.
	if len(key) > maxKeyLength && len(utf16.Encode([]rune(key))) > maxKeyLength {
		key = fmt.Sprintf("%x", sha256.Sum256([]byte(key)))
	}
	if len(s.pending) == 0 {
		clear(s.seqs)
	}
	s.pending = append(s.pending, record{PartitionKey: &key, Data: bytes.Clone(r.Line)})
	s.seqs[&key] = r.Seq
}

// Unsent implements deliver.Partial.
func (s *Sink) Unsent() []uint64 {
	seqs := make([]uint64, len(s.pending))
	for i := range s.pending {
		seqs[i] = s.seqs[s.pending[i].PartitionKey]
	}
	return seqs
}

// Flush implements deliver.Sink.
func (s *Sink) Flush(ctx context.Context, _ deliver.Batch) error {
	lanes := make([][]record, min(maxLanes, 1+len(s.pending)/requestRecords))
	for _, r := range s.pending {
		i := crc32.ChecksumIEEE([]byte(*r.PartitionKey)) % uint32(len(lanes))
		lanes[i] = append(lanes[i], r)
	}
	// A lane that fails does not cancel the others, whose requests might then be stored twice.
	var all errgroup.Group
	f := &flush{Sink: s}
	f.progressed()
	for i := range lanes {
		all.Go(func() (err error) {
			lanes[i], err = f.drain(ctx, lanes[i])
			return err
		})
	}
	err := all.Wait()
	s.pending = slices.Concat(lanes...)
	return err
}

// beyondEveryShard is 2^128, the first hash key that no stream has.
const beyondEveryShard = "340282366920938463463374607431768211456"

var namesHashKey = regexp.MustCompile(`(?i)hash.?key`)

// Check implements deliver.Sink. It puts a record that no shard can take, and so needs no permission
// but the one that it tests.
func (s *Sink) Check(ctx context.Context) error {
	_, _, err := s.put(ctx, []record{{PartitionKey: new("hotpath-check"), ExplicitHashKey: new(beyondEveryShard), Data: []byte("{}")}})
	// Only the message tells this InvalidArgumentException from one that every put would get.
	if err != nil && namesHashKey.MatchString(err.Error()) {
		return nil
	}
	return err
}

// Close implements deliver.Sink.
func (s *Sink) Close() {}
