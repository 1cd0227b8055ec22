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

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"hotpath/internal/events/deliver"
	"hotpath/internal/events/event"
	"hotpath/internal/events/sink/queue"
	"hotpath/internal/platform/post"
)

const opening, closing = `{"batch":[`, `]}`

// A Sink has one request out at a time, which is what keeps events in order.
type Sink struct {
	config  Config
	client  *post.Client
	signers []*standardwebhooks.Webhook
	pending *queue.Queue
	// searching is set once the receiver has turned down a request of this batch for its content.
	searching bool
}

// New returns a sink that posts with client, and closes it.
func New(c Config, client *post.Client) (*Sink, error) {
	signers, err := c.signers()
	pending := queue.New(int(c.MaxBatchSize)-len(opening+closing), c.MaxBatchEvents)
	return &Sink{config: c, client: client, signers: signers, pending: pending}, err
}

// Policy implements deliver.Sink. A batch is a few requests, since the last of each is a short one.
// Being Exact gives a request the same id after a restart.
func (s *Sink) Policy() deliver.Policy {
	return deliver.Policy{MaxBytes: 4 * int(s.config.MaxBatchSize), Linger: 25 * time.Millisecond, Exact: true}
}

// Add implements deliver.Sink.
func (s *Sink) Add(r deliver.Record) {
	s.pending.Add(r)
	s.searching = false
}

// Unsent implements deliver.Partial.
func (s *Sink) Unsent() []uint64 { return s.pending.Unsent() }

// Flush implements deliver.Sink.
func (s *Sink) Flush(ctx context.Context, batch deliver.Batch) error {
	for s.pending.Len() > 0 {
		piece := s.pending.Next()
		body, n := s.encode(piece)
		if n == 0 {
			return s.pending.GiveUp(fmt.Sprintf("an event of %d bytes is over the sink's max_event_size of %d", len(piece[0]), s.config.MaxEventSize))
		}
		err := s.send(ctx, messageID(batch, s.pending.Len(), body), body)
		if err == nil {
			s.pending.Settle(n)
			continue
		}
		if refusal, ok := errors.AsType[*post.Refusal](err); ok {
			err = s.refused(piece[:n], refusal)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// contentStatuses are the answers that blame what a request holds.
var contentStatuses = []int{http.StatusBadRequest, http.StatusConflict, http.StatusUnprocessableEntity}

// refused returns nil if there is a smaller request to try, and otherwise the error for Flush.
func (s *Sink) refused(piece []event.Line, refusal *post.Refusal) error {
	setAside := slices.Contains(s.config.SetAsideOn, refusal.Status)
	switch {
	case refusal.RetryAfter > 0:
		// This comes first because a 413 with Retry-After is, by HTTP's rules, a passing one.
		return &deliver.RetryLater{After: refusal.RetryAfter, Err: refusal}
	case setAside && len(piece) == 1:
		return s.pending.GiveUp(fmt.Sprintf("%v, which is in set_aside_on", refusal))
	case refusal.Status == http.StatusRequestEntityTooLarge:
		return s.pending.TooLarge(piece, refusal)
	case setAside:
		return s.pending.Rejected(piece, refusal)
	case !slices.Contains(contentStatuses, refusal.Status):
		return refusal
	case !s.searching && len(piece) > 1:
		// The request is tried once more as it is, under the same id, in case the fault passes.
		s.searching = true
		return refusal
	}
	return s.pending.Rejected(piece, refusal)
}

// encode makes a body of the piece's first n events: those before any that is over MaxEventSize.
// Each body is new, since the transport may still read the last one after an early answer.
func (s *Sink) encode(piece []event.Line) (body []byte, n int) {
	body = []byte(opening)
	for _, line := range piece {
		if s.config.Format == FormatSegment {
			// Segment moves an event's time by its own clock minus sentAt, and so would add any wait
			// in the spool. Without sentAt it keeps timestamp, which is already corrected.
			line = line.AppendWithout(nil, "sentAt", "originalTimestamp", "receivedAt", "sourceName")
		}
		if len(line) > int(s.config.MaxEventSize) {
			break
		}
		n++
		if n > 1 {
			body = append(body, ',')
		}
		body = append(body, line...)
	}
	return append(body, closing...), n
}

// messageID is the same for each try of a request, and differs for any other, a replay's included.
func messageID(batch deliver.Batch, left int, body []byte) string {
	hash := sha256.New()
	fmt.Fprintln(hash, batch.Name, left)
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

// Check implements deliver.Sink.
func (s *Sink) Check(ctx context.Context) error {
	if err := s.send(ctx, "msg_"+rand.Text(), []byte(opening+closing)); err != nil {
		return fmt.Errorf("posting an empty batch: %w", err)
	}
	return nil
}

// Close implements deliver.Sink.
func (s *Sink) Close() { s.client.Close() }
