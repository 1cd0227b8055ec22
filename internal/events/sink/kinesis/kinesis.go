// Package kinesis is the sink that puts each event in a Kinesis data stream, keyed by its user.
package kinesis

import (
	"context"
	"crypto/sha256"
	"fmt"
	"regexp"
	"time"
	"unicode/utf16"

	"hotpath/internal/events/event"
	"hotpath/internal/events/sink"

	sdk "github.com/aws/aws-sdk-go-v2/service/kinesis"
	"github.com/aws/aws-sdk-go-v2/service/kinesis/types"

	"hotpath/internal/platform/awsclient"
	"hotpath/internal/platform/config"
)

const (
	batchBytes     = 4 << 20
	lanes          = 8
	requestRecords = 500
	// requestBytes is far below Kinesis's limit. It is what one shard takes in a second, and lets a
	// request cross a slow link within the timeout.
	requestBytes = 1 << 20
	maxKeyLength = 256
)

type record = types.PutRecordsRequestEntry

// A Sink puts records in one stream. No stored event is over Kinesis's 1 MiB, so it sets none aside.
type Sink struct {
	client  *sdk.Client
	timeout time.Duration
	// One of these is set.
	name, arn *string
}

// New returns a sink that gives each request until timeout.
func New(ctx context.Context, u config.URL, settings awsclient.Config, timeout time.Duration) (*Sink, error) {
	stream, region, err := split(u)
	if err != nil {
		return nil, err
	}
	s := &Sink{timeout: timeout, name: &stream}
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

// Policy implements sink.Sink. It needs no linger: what arrives during one batch makes the next.
func (s *Sink) Policy() sink.Policy {
	return sink.Policy{MaxBytes: batchBytes, RequestBytes: requestBytes, RequestEvents: requestRecords, Lanes: lanes, BusyPatience: s.timeout / 2}
}

// Send implements sink.Sink.
func (s *Sink) Send(ctx context.Context, r sink.Request) error {
	records := make([]record, len(r.Records))
	for i, e := range r.Records {
		records[i] = record{PartitionKey: new(partitionKey(e.Line)), Data: e.Line}
	}
	return s.put(ctx, records)
}

func partitionKey(line event.Line) string {
	key := string(line.Key())
	// Kinesis counts in UTF-16, where a character takes at most as many units as it takes bytes here.
	if len(key) > maxKeyLength && len(utf16.Encode([]rune(key))) > maxKeyLength {
		return fmt.Sprintf("%x", sha256.Sum256([]byte(key)))
	}
	return key
}

// beyondEveryShard is 2^128, the first hash key that no stream has.
const beyondEveryShard = "340282366920938463463374607431768211456"

var namesHashKey = regexp.MustCompile(`(?i)hash.?key`)

// Check implements sink.Sink. It puts a record that no shard can take, and so needs no permission
// but the one that it tests.
func (s *Sink) Check(ctx context.Context) error {
	err := s.put(ctx, []record{{PartitionKey: new("hotpath-check"), ExplicitHashKey: new(beyondEveryShard), Data: []byte("{}")}})
	// Only the message tells this InvalidArgumentException from one that every put would get.
	if err != nil && namesHashKey.MatchString(err.Error()) {
		return nil
	}
	return err
}

// Close implements sink.Sink.
func (s *Sink) Close() {}
