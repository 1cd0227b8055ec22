package backfill

import (
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/tidwall/gjson"

	"hotpath/internal/events/event"
	"hotpath/internal/platform/backoff"
	"hotpath/internal/platform/post"
)

var retries = backoff.Policy{First: 100 * time.Millisecond, Max: 4 * time.Second}

// send has the server take a batch, in halves if a proxy finds it too large.
func (r *run) send(ctx context.Context, batch []entry) error {
	body := []byte(`{"batch":[`)
	for _, e := range batch {
		body = append(append(body, e.line...), ',')
	}
	answer, err := r.post(ctx, append(body[:len(body)-1], "]}"...))
	if refusal, ok := errors.AsType[*post.Refusal](err); ok && refusal.Status == http.StatusRequestEntityTooLarge {
		if len(batch) == 1 {
			r.bad(batch[0].at, err.Error())
			return nil
		}
		if err := r.send(ctx, batch[:len(batch)/2]); err != nil {
			return err
		}
		return r.send(ctx, batch[len(batch)/2:])
	}
	if err != nil {
		return stopped(batch[0].at, err)
	}

	var reply struct {
		Success  bool              `json:"success"`
		Rejected []event.Rejection `json:"rejected"`
	}
	if json.Unmarshal(answer, &reply) != nil || !reply.Success {
		return stopped(batch[0].at, fmt.Errorf("%v did not answer as Hotpath does; check --url", r.URL))
	}
	r.Sent += len(batch)
	for _, rejection := range reply.Rejected {
		if rejection.Index >= 0 && rejection.Index < len(batch) {
			r.Sent--
			r.bad(batch[rejection.Index].at, rejection.Reason)
		}
	}
	return nil
}

// post retries the same body, and so the same ids, through failures that may pass.
func (r *run) post(ctx context.Context, body []byte) ([]byte, error) {
	header := http.Header{}
	if r.Key != "" {
		header.Set("Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(r.Key+":")))
	}
	giveUp := time.Now().Add(r.RetryFor)
	for retry := 0; ; retry++ {
		answer, err := r.client.Post(ctx, header, body)
		if err == nil {
			return answer, nil
		}
		wait := retries.Pause(retry)
		_, lasting := errors.AsType[*tls.CertificateVerificationError](err)
		if refusal, ok := errors.AsType[*post.Refusal](err); ok {
			wait = max(wait, refusal.RetryAfter)
			lasting = refusal.Status < 500 && refusal.Status != http.StatusTooManyRequests && refusal.Status != http.StatusRequestTimeout
			if message := gjson.GetBytes(refusal.Body, "error.message").Str; message != "" {
				err = fmt.Errorf("%w: %.300s", err, message)
			}
		}
		switch {
		case ctx.Err() != nil:
			return nil, errInterrupted
		case lasting:
			return nil, err
		case time.Until(giveUp) < wait:
			return nil, fmt.Errorf("gave up within --retry-for %v: %w", r.RetryFor, err)
		}
		r.Retries++
		if retry == 0 {
			r.Retrying(err)
		}
		if backoff.Sleep(ctx, wait) != nil {
			return nil, errInterrupted
		}
	}
}
