package backfill

import (
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/tidwall/gjson"

	"hotpath/internal/events/event"
	"hotpath/internal/platform/post"
)

// send has the server take a batch, in halves if a proxy finds it too large.
func (s *sender) send(ctx context.Context, batch []entry) error {
	body := []byte(`{"batch":[`)
	for _, e := range batch {
		body = append(body, e.line...)
		body = append(body, ',')
	}
	answer, header, err := s.post(ctx, append(body[:len(body)-1], "]}"...))
	refusal, refused := errors.AsType[*post.Refusal](err)
	tooLarge := refused && refusal.Status == http.StatusRequestEntityTooLarge
	switch {
	case tooLarge && len(batch) == 1:
		s.reader.report(batch[0].at, err.Error())
		return nil
	case tooLarge:
		if err := s.send(ctx, batch[:len(batch)/2]); err != nil {
			return err
		}
		return s.send(ctx, batch[len(batch)/2:])
	case err != nil:
		return err
	}
	return s.count(batch, answer, header)
}

func (s *sender) count(batch []entry, answer []byte, header http.Header) error {
	var reply struct {
		Success  bool              `json:"success"`
		Rejected []event.Rejection `json:"rejected"`
	}
	if json.Unmarshal(answer, &reply) != nil || !reply.Success {
		return fmt.Errorf("%v did not answer as Hotpath does; check --url", s.URL)
	}
	duplicates, _ := strconv.Atoi(header.Get(event.DuplicatesHeader)) // It is left out for none.
	s.summary.Duplicates += duplicates
	s.summary.Sent += len(batch)
	for _, rejection := range reply.Rejected {
		if rejection.Index >= 0 && rejection.Index < len(batch) {
			s.summary.Sent--
			s.reader.report(batch[rejection.Index].at, rejection.Reason)
		}
	}
	return nil
}

// post retries the same body, and so the same ids, through failures that may pass.
func (s *sender) post(ctx context.Context, body []byte) ([]byte, http.Header, error) {
	header := http.Header{}
	if s.Key != "" {
		header.Set("Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(s.Key+":")))
	}
	retry := newRetrier(s.RetryFor, s.Retrying)
	for {
		answer, answerHeader, err := s.client.Exchange(ctx, http.MethodPost, header, body)
		if err == nil {
			return answer, answerHeader, nil
		}
		var asked time.Duration
		_, lasting := errors.AsType[*tls.CertificateVerificationError](err)
		if refusal, ok := errors.AsType[*post.Refusal](err); ok {
			asked = refusal.RetryAfter
			lasting = refusal.Status < 500 && refusal.Status != http.StatusTooManyRequests && refusal.Status != http.StatusRequestTimeout
			if message := gjson.GetBytes(refusal.Body, "error.message").Str; message != "" {
				err = fmt.Errorf("%w: %.300s", err, message)
			}
		}
		if lasting {
			return nil, nil, err
		}
		if err := retry.pause(ctx, err, asked); err != nil {
			return nil, nil, err
		}
		s.summary.Retries++
	}
}
