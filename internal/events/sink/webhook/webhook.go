// Package webhook is the sink that sends events to a URL, as {"batch":[...]} or in a body of the
// team's own, signed as the Standard Webhooks specification says.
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
	"sync/atomic"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"golang.org/x/time/rate"

	"hotpath/internal/events/sink"
	"hotpath/internal/platform/post"
)

// A Sink sends to one URL.
type Sink struct {
	config  Config
	client  *post.Client
	encoder *encoder
	signers []*standardwebhooks.Webhook
	secrets sink.Secrets
	limiter *rate.Limiter
	// doubted names the last batch of which the receiver has turned down a request for its content.
	doubted atomic.Value
}

// New returns a sink that sends with client, and closes it.
func New(c Config, client *post.Client) (*Sink, error) {
	signers, signersErr := c.signers()
	encoder, encoderErr := newEncoder(&c, client.URL)
	s := &Sink{config: c, client: client, encoder: encoder, signers: signers, secrets: c.secrets(client.URL), limiter: c.Pace.NewLimiter()}
	return s, errors.Join(signersErr, encoderErr)
}

// Policy implements sink.Sink. A batch is a few requests for each lane, since the last of each is a
// short one. Being Exact gives a request the same id after a restart.
func (s *Sink) Policy() sink.Policy {
	c := &s.config
	p := sink.Policy{
		MaxBytes: min(4*c.Pace.Concurrency*int(c.MaxBatchSize), 32<<20), Linger: 25 * time.Millisecond, Exact: true,
		RequestBytes: int(c.MaxBatchSize) - len(s.encoder.opening+s.encoder.closing), RequestEvents: c.MaxBatchEvents,
		Lanes: c.Pace.Concurrency, DoubtsRefusals: true,
	}
	if !s.encoder.isBatched() {
		// The lanes wait for each other at a batch's end, so it has some hundred requests for each.
		p.MaxBytes, p.RequestEvents = c.Pace.Concurrency*128<<10, 1
	}
	return p
}

// Send implements sink.Sink.
func (s *Sink) Send(ctx context.Context, r sink.Request) error {
	body, err := s.encoder.encode(r.Records)
	if err != nil {
		return err
	}
	if err := s.limiter.Wait(ctx); err != nil {
		return err
	}
	err = s.send(ctx, s.config.Method, messageID(r, body), body)
	if refusal, ok := errors.AsType[*post.Refusal](err); ok {
		return &sink.Failure{Cause: s.judge(r, refusal), RetryAfter: refusal.RetryAfter, Err: s.explain(refusal)}
	}
	return err
}

// contentStatuses are the answers that blame what a request holds.
var contentStatuses = []int{http.StatusBadRequest, http.StatusConflict, http.StatusUnprocessableEntity}

func (s *Sink) judge(r sink.Request, refusal *post.Refusal) sink.Cause {
	switch {
	case refusal.RetryAfter > 0:
		// This comes first because a 413 with Retry-After is, by HTTP's rules, a passing one.
		return sink.Outage
	case slices.Contains(s.config.SetAsideOn, refusal.Status):
		return sink.Invalid
	case refusal.Status == http.StatusRequestEntityTooLarge:
		return sink.TooLarge
	case !slices.Contains(contentStatuses, refusal.Status):
		return sink.Outage
	case len(r.Records) > 1 && s.doubted.Swap(r.Batch.Name) != r.Batch.Name:
		// The request is tried once more as it is, under the same id, in case the fault passes.
		return sink.Outage
	}
	return sink.Rejected
}

// explain adds the receiver's own words. A redirect's would only repeat its target.
func (s *Sink) explain(refusal *post.Refusal) error {
	if len(refusal.Body) == 0 || refusal.Status < http.StatusBadRequest {
		return refusal
	}
	return fmt.Errorf("%w: %s", refusal, s.secrets.Quote(string(refusal.Body)))
}

// messageID is the same for each try of a request, and differs for any other, a replay's included.
func messageID(r sink.Request, body []byte) string {
	hash := sha256.New()
	fmt.Fprintln(hash, r.Batch.Name, r.Records[0].Seq)
	hash.Write(body)
	return fmt.Sprintf("msg_%x", hash.Sum(nil)[:16])
}

func (s *Sink) send(ctx context.Context, method, id string, body []byte) error {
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
	_, _, err := s.client.Exchange(ctx, method, header, body)
	return err
}

// Check implements sink.Sink. Another team's API has no request that means nothing, so it is only reached.
func (s *Sink) Check(ctx context.Context) error {
	id := "msg_" + rand.Text()
	if s.config.isForAnAPI() {
		err := s.send(ctx, http.MethodHead, id, nil)
		if _, hasAnswered := errors.AsType[*post.Refusal](err); err != nil && !hasAnswered {
			return err
		}
		return sink.Untested("the server answers, but only an event can show whether it takes the login and the body")
	}
	err := s.send(ctx, s.config.Method, id, []byte(s.encoder.opening+s.encoder.closing))
	if refusal, ok := errors.AsType[*post.Refusal](err); ok {
		err = s.explain(refusal)
	}
	if err != nil {
		return fmt.Errorf("posting an empty batch: %w", err)
	}
	return nil
}

// Close implements sink.Sink.
func (s *Sink) Close() { s.client.Close() }
