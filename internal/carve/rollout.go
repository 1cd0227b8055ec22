package carve

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"sync"
	"time"
)

// rollOut has the candidate answer, or the monolith if the candidate fails and it is safe to ask twice.
func (r *carvedRoute) rollOut(request *http.Request, permit permit) (*http.Response, error) {
	ctx := request.Context()
	defer r.breaker.release(permit)

	granted, refusal, err := r.authorize(ctx, request)
	if err != nil {
		return nil, err
	}
	if refusal != nil {
		r.ledger.count(servedDenial)
		return refusal, nil
	}
	canFallBack := false
	if r.mayRepeat(request) {
		_, canFallBack, err = keepBody(request, int64(r.MaxBody))
		if err != nil {
			return nil, err
		}
	}

	response, err := r.askCandidate(r.forCandidate(ctx, request, granted), canFallBack)
	if err != nil && (ctx.Err() != nil || errors.As(err, new(clientError))) {
		return nil, err
	}
	failure := err
	if err == nil && response.StatusCode >= http.StatusInternalServerError {
		failure = fmt.Errorf("the candidate answered %d", response.StatusCode)
	}
	r.judge(permit, failure)
	switch {
	case failure == nil:
		r.ledger.count(servedByCandidate)
		return response, nil
	case !canFallBack:
		r.ledger.count(servedFailure)
		return response, err
	case err == nil:
		_ = response.Body.Close()
	}
	r.ledger.count(servedByFallback)
	return r.askMonolith(request)
}

func (r *carvedRoute) judge(permit permit, failure error) {
	if failure != nil {
		r.ledger.noteFailure(failure)
	}
	switch r.breaker.record(permit, failure != nil) {
	case tripped:
		r.log.Warn("the candidate is failing, so its route goes back to the monolith", "error", describe(failure))
	case recovered:
		r.log.Info("the candidate has recovered, and takes its share again")
	}
}

// askCandidate gives the candidate the route's timeout to start its reply. With hold that
// time also covers the body of any reply that is no stream, so that a cut one is a failure too.
func (r *carvedRoute) askCandidate(request *http.Request, hold bool) (*http.Response, error) {
	// The context is not cancelled on success, since the reply may outlast this call. It ends with
	// its parent, which is the user's request.
	ctx, cancel := context.WithCancelCause(request.Context())
	timer := time.AfterFunc(r.Timeout, func() { cancel(fmt.Errorf("no answer within %v: %w", r.Timeout, os.ErrDeadlineExceeded)) })
	defer timer.Stop()
	request = request.WithContext(ctx)
	if request.Body != nil && request.GetBody == nil {
		upload := &pacedUpload{ReadCloser: request.Body, timer: timer, timeout: r.Timeout}
		defer upload.answered()
		request.Body = upload
	}

	start := time.Now()
	response, err := r.candidate.RoundTrip(request)
	if err == nil {
		r.ledger.time(candidateSide, time.Since(start))
		if hold && r.isWorthHolding(response) {
			err = r.hold(response)
			if err != nil {
				_ = response.Body.Close()
			}
		}
	}
	if err != nil {
		if cause := context.Cause(ctx); cause != nil && !errors.As(err, new(clientError)) {
			err = cause
		}
		return nil, candidateError{err}
	}
	return response, nil
}

func (r *carvedRoute) isWorthHolding(response *http.Response) bool {
	if response.ContentLength < 0 {
		return mediaType(response) == "application/json"
	}
	return response.ContentLength > 0 && response.ContentLength <= int64(r.MaxBody)
}

func (r *carvedRoute) hold(response *http.Response) (err error) {
	_, response.Body, _, err = readAhead(response.Body, int64(r.MaxBody))
	return err
}

func mediaType(response *http.Response) string {
	name, _, _ := strings.Cut(response.Header.Get("Content-Type"), ";")
	return strings.ToLower(strings.TrimSpace(name))
}

// A pacedUpload stops the candidate's clock while the user is the one who is slow.
type pacedUpload struct {
	io.ReadCloser
	timeout time.Duration

	mu    sync.Mutex
	timer *time.Timer
	over  bool
}

func (u *pacedUpload) Read(p []byte) (int, error) {
	u.timer.Stop()
	n, err := u.ReadCloser.Read(p)
	u.mu.Lock()
	defer u.mu.Unlock()
	if !u.over {
		u.timer.Reset(u.timeout)
	}
	return n, err
}

func (u *pacedUpload) answered() {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.over = true
}
