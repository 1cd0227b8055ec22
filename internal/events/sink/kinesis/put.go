package kinesis

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"hotpath/internal/platform/backoff"
	"hotpath/internal/platform/post"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	sdk "github.com/aws/aws-sdk-go-v2/service/kinesis"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"
)

const (
	requestRecords = 500
	// requestBytes is far below Kinesis's limit. It is what one shard takes in a second, and lets a
	// request cross a slow link within the timeout.
	requestBytes = 1 << 20
)

var retries = backoff.Policy{First: 25 * time.Millisecond, Max: 500 * time.Millisecond}

// A flush is the lanes of one Flush. A throttled stream is slow and not down, so they keep going
// until none has had a record taken for half the timeout.
type flush struct {
	*Sink
	lastProgress atomic.Pointer[time.Time]
}

func (f *flush) progressed()   { f.lastProgress.Store(new(time.Now())) }
func (f *flush) stalled() bool { return time.Since(*f.lastProgress.Load()) > f.timeout/2 }

// drain sends one lane, and returns what is left of it.
func (f *flush) drain(ctx context.Context, lane []record) ([]record, error) {
	for retry := 0; len(lane) > 0; {
		request := front(lane)
		failed, passing, err := f.put(ctx, request)
		if len(failed) < len(request) {
			f.progressed()
		}
		lane = lane[len(request)-len(failed):]
		copy(lane, failed)
		if err == nil {
			retry = 0
			continue
		}
		if !passing || f.stalled() {
			return lane, err
		}
		if backoff.Sleep(ctx, retries.Pause(retry)) != nil {
			return lane, err
		}
		retry++
	}
	return nil, nil
}

func front(lane []record) []record {
	n, size := 1, len(lane[0].Data)
	for ; n < min(len(lane), requestRecords); n++ {
		size += len(lane[n].Data)
		if size > requestBytes {
			break
		}
	}
	return lane[:n]
}

// put makes one request. It returns the records that were not stored, and whether their error is of
// a kind that passes by itself.
func (s *Sink) put(ctx context.Context, records []record) (failed []record, passing bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	out, err := s.client.PutRecords(ctx, &sdk.PutRecordsInput{StreamName: s.name, StreamARN: s.arn, Records: records})
	if err != nil {
		return records, isPassing(err), s.explain(err)
	}
	if len(out.Records) != len(records) {
		return records, false, fmt.Errorf("the answer has %d results for %d records; is the endpoint Kinesis?", len(out.Records), len(records))
	}
	for i, result := range out.Records {
		if result.SequenceNumber == nil || aws.ToString(result.ErrorCode) != "" {
			failed = append(failed, records[i])
			if err == nil {
				err = refusal(aws.ToString(result.ErrorCode), aws.ToString(result.ErrorMessage))
			}
		}
	}
	return failed, true, err
}

func isPassing(err error) bool {
	if answer, ok := errors.AsType[*smithyhttp.ResponseError](err); ok && answer.HTTPStatusCode() >= 500 {
		return true
	}
	return retry.IsErrorThrottles(retry.DefaultThrottles).IsErrorThrottle(err).Bool()
}

func (s *Sink) explain(err error) error {
	if answer, ok := errors.AsType[smithy.APIError](err); ok {
		return refusal(answer.ErrorCode(), answer.ErrorMessage())
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("no answer in time (the `timeout` is %v)", s.timeout)
	}
	if unsent, ok := errors.AsType[*smithyhttp.RequestSendError](err); ok {
		return fmt.Errorf("no answer from the stream: %w", post.Redact(unsent.Err))
	}
	return err
}

// refusal keeps a message's first line. The rest can quote the signed request, with its session token.
func refusal(code, message string) error {
	message, _, _ = strings.Cut(message, "\n")
	if code == "KMSAccessDeniedException" {
		return fmt.Errorf("the sink needs kms:GenerateDataKey on the stream's key; the stream answered %s: %.300s", code, message)
	}
	return fmt.Errorf("the stream answered %.60s: %.300s", code, message)
}
