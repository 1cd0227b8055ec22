package kinesis

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"

	"hotpath/internal/events/sink"

	sdk "github.com/aws/aws-sdk-go-v2/service/kinesis"
	"github.com/aws/smithy-go"

	smithyhttp "github.com/aws/smithy-go/transport/http"

	"hotpath/internal/platform/post"
)

// put makes one request. A record that fails by itself has been throttled, or met a passing fault.
func (s *Sink) put(ctx context.Context, records []record) error {
	ctx, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	out, err := s.client.PutRecords(ctx, &sdk.PutRecordsInput{StreamName: s.name, StreamARN: s.arn, Records: records})
	switch {
	case isPassing(err):
		return &sink.Failure{Cause: sink.Busy, Err: s.explain(err)}
	case err != nil:
		return s.explain(err)
	case len(out.Records) != len(records):
		return fmt.Errorf("the answer has %d results for %d records; is the endpoint Kinesis?", len(out.Records), len(records))
	}
	var failed []int
	for i, result := range out.Records {
		if result.SequenceNumber == nil || aws.ToString(result.ErrorCode) != "" {
			failed = append(failed, i)
		}
	}
	if len(failed) == 0 {
		return nil
	}
	first := out.Records[failed[0]]
	return &sink.Failure{Cause: sink.Busy, Unsent: failed, Err: refusal(aws.ToString(first.ErrorCode), aws.ToString(first.ErrorMessage))}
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
