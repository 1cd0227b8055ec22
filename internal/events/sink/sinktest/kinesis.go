package sinktest

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"unicode/utf16"

	"github.com/go-json-experiment/json"

	"hotpath/internal/testbed"
)

// A FakeKinesis is one stream that keeps Kinesis's limits, and throttles and fails as it is told.
type FakeKinesis struct {
	*httptest.Server

	mu      sync.Mutex
	faults  KinesisFaults
	puts    int
	records []KinesisRecord
}

// A KinesisRecord is a stored record.
type KinesisRecord struct {
	PartitionKey, ExplicitHashKey string
	Data                          []byte
}

// KinesisFaults return an error's code, or "" for success. put counts requests from 1. Each may be nil.
type KinesisFaults struct {
	Request func(put int) (status int, code, message string)
	Record  func(put, index int) (code string)
}

// StartFakeKinesis serves a stream of any name.
func StartFakeKinesis(t testbed.T, faults KinesisFaults) *FakeKinesis {
	k := &FakeKinesis{faults: faults}
	k.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		status, reply := k.answer(r)
		w.Header().Set("Content-Type", "application/x-amz-json-1.1")
		w.WriteHeader(status)
		_ = json.MarshalWrite(w, reply)
	}))
	t.Cleanup(k.Close)
	return k
}

func (k *FakeKinesis) answer(r *http.Request) (status int, reply any) {
	type object = map[string]string
	var in struct{ Records []KinesisRecord }
	err := json.UnmarshalRead(r.Body, &in)
	k.mu.Lock()
	defer k.mu.Unlock()
	k.puts++
	if k.faults.Request != nil {
		if status, code, message := k.faults.Request(k.puts); code != "" {
			return status, object{"__type": code, "message": message}
		}
	}
	if slices.ContainsFunc(in.Records, func(r KinesisRecord) bool { return r.ExplicitHashKey != "" }) {
		return http.StatusBadRequest, object{"__type": "InvalidArgumentException", "message": "Invalid ExplicitHashKey."}
	}
	if err != nil || !withinKinesisLimits(in.Records) {
		return http.StatusBadRequest, object{"__type": "ValidationException", "message": "the request is over a limit"}
	}
	results := make([]object, len(in.Records))
	for i, record := range in.Records {
		if k.faults.Record != nil {
			if code := k.faults.Record(k.puts, i); code != "" {
				results[i] = object{"ErrorCode": code, "ErrorMessage": "Rate exceeded for shard shardId-000000000000"}
				continue
			}
		}
		k.records = append(k.records, record)
		results[i] = object{"SequenceNumber": fmt.Sprint(len(k.records)), "ShardId": "shardId-000000000000"}
	}
	return http.StatusOK, map[string]any{"Records": results}
}

func withinKinesisLimits(records []KinesisRecord) bool {
	total := 0
	for _, r := range records {
		size, keyLength := len(r.Data)+len(r.PartitionKey), len(utf16.Encode([]rune(r.PartitionKey)))
		total += size
		if size > 1<<20 || keyLength < 1 || keyLength > 256 {
			return false
		}
	}
	return len(records) >= 1 && len(records) <= 500 && total <= 5<<20
}

// Records returns what is stored, in order.
func (k *FakeKinesis) Records() []KinesisRecord {
	k.mu.Lock()
	defer k.mu.Unlock()
	return slices.Clone(k.records)
}

// Lines returns the data of Records.
func (k *FakeKinesis) Lines() (lines []string) {
	for _, r := range k.Records() {
		lines = append(lines, string(r.Data))
	}
	return lines
}
