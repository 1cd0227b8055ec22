// Package webhook is the sink that posts {"batch":[...]} to a URL, signed as the Standard Webhooks
// specification says.
package webhook

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"time"

	"hotpath/internal/events/sink"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"hotpath/internal/platform/post"
)

const opening, closing = `{"batch":[`, `]}`

// A Sink has one request out at a time, which is what keeps events in order.
type Sink struct {
	config  Config
	client  *post.Client
	signers []*standardwebhooks.Webhook
	// doubted names the last batch of which the receiver has turned down a request for its content.
	doubted string
}

// New returns a sink that posts with client, and closes it.
func New(c Config, client *post.Client) (*Sink, error) {
	signers, err := c.signers()
	return &Sink{config: c, client: client, signers: signers}, err
}

// Policy implements sink.Sink. A batch is a few requests, since the last of each is a short one.
// Being Exact gives a request the same id after a restart.
func (s *Sink) Policy() sink.Policy {
	return sink.Policy{
		MaxBytes: 4 * int(s.config.MaxBatchSize), Linger: 25 * time.Millisecond, Exact: true,
		RequestBytes: int(s.config.MaxBatchSize) - len(opening+closing), RequestEvents: s.config.MaxBatchEvents,
	}
}

// Send implements sink.Sink.
func (s *Sink) Send(ctx context.Context, r sink.Request) error {
	body, err := s.encode(r.Records)
	if err != nil {
		return err
	}
	err = s.send(ctx, messageID(r, body), body)
	if refusal, ok := errors.AsType[*post.Refusal](err); ok {
		return s.judge(r, refusal)
	}
	return err
}

// contentStatuses are the answers that blame what a request holds.
var contentStatuses = []int{http.StatusBadRequest, http.StatusConflict, http.StatusUnprocessableEntity}

func (s *Sink) judge(r sink.Request, refusal *post.Refusal) error {
	switch {
	case refusal.RetryAfter > 0:
		// This comes first because a 413 with Retry-After is, by HTTP's rules, a passing one.
		return &sink.Failure{RetryAfter: refusal.RetryAfter, Err: refusal}
	case slices.Contains(s.config.SetAsideOn, refusal.Status):
		return &sink.Failure{Cause: sink.Invalid, Err: fmt.Errorf("%w, which is in set_aside_on", refusal)}
	case refusal.Status == http.StatusRequestEntityTooLarge:
		return &sink.Failure{Cause: sink.TooLarge, Err: refusal}
	case !slices.Contains(contentStatuses, refusal.Status):
		return refusal
	case s.doubted != r.Batch.Name && len(r.Records) > 1:
		// The request is tried once more as it is, under the same id, in case the fault passes.
		s.doubted = r.Batch.Name
		return refusal
	}
	return &sink.Failure{Cause: sink.Rejected, Err: refusal}
}

// encode makes a new body each time, since the transport may still read the last one after an early answer.
func (s *Sink) encode(records []sink.Record) ([]byte, error) {
	body := []byte(opening)
	for i, r := range records {
		line := r.Line
		if s.config.Format == FormatSegment {
			// Segment moves an event's time by its own clock minus sentAt, and so would add any wait
			// in the spool. Without sentAt it keeps timestamp, which is already corrected.
			line = line.AppendWithout(nil, "sentAt", "originalTimestamp", "receivedAt", "sourceName")
		}
		if len(line) > int(s.config.MaxEventSize) {
			err := fmt.Errorf("an event of %d bytes is over the sink's max_event_size of %d", len(r.Line), s.config.MaxEventSize)
			return nil, &sink.Failure{Cause: sink.Invalid, Suspects: []int{i}, Err: err}
		}
		if i > 0 {
			body = append(body, ',')
		}
		body = append(body, line...)
	}
	return append(body, closing...), nil
}

// messageID is the same for each try of a request, and differs for any other, a replay's included.
func messageID(r sink.Request, body []byte) string {
	hash := sha256.New()
	fmt.Fprintln(hash, r.Batch.Name, r.Left)
	hash.Write(body)
	return fmt.Sprintf("msg_%x", hash.Sum(nil)[:16])
}

func (s *Sink) send(ctx context.Context, id string, body []byte) error {
	header, now := http.Header{}, time.Now()
	for name, value := range s.config.Headers {
		header.Set(name, string(value))
	}
	header.Set(standardwebhooks.HeaderWebhookID, id)
	header.Set(standardwebhooks.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	for _, signer := range s.signers {
		signature, err := signer.Sign(id, now, body)
		if err != nil {
			return err
		}
		if earlier := header.Get(standardwebhooks.HeaderWebhookSignature); earlier != "" {
			signature = earlier + " " + signature
		}
		header.Set(standardwebhooks.HeaderWebhookSignature, signature)
	}
	_, err := s.client.Post(ctx, header, body)
	return err
}

// Check implements sink.Sink.
func (s *Sink) Check(ctx context.Context) error {
	if err := s.send(ctx, "msg_"+rand.Text(), []byte(opening+closing)); err != nil {
		return fmt.Errorf("posting an empty batch: %w", err)
	}
	return nil
}

// Close implements sink.Sink.
func (s *Sink) Close() { s.client.Close() }
