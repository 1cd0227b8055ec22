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

// rollOut has the candidate answer a request that passes the auth check.
func (r *carvedRoute) rollOut(request *http.Request, permit permit) (*http.Response, error) {
	defer r.breaker.release(permit)
	if cause := r.candidate.outage(); cause != nil { // before the check, which may use up a token
		r.judge(permit, cause)
		return r.askMonolith(request, servedByFallback)
	}
	var body []byte
	if r.AuthRequest == authFull {
		var kept bool
		var err error
		body, kept, err = keepBody(request, int64(r.MaxBody))
		if err != nil {
			return nil, err
		}
		if !kept { // It cannot be checked, and the monolith does its own checking.
			return r.askMonolith(request, servedByMonolith)
		}
		if !r.mayRepeat(request) {
			sendOnlyOnce(request)
		}
	}
	granted, refusal, err := r.authorize(request.Context(), request, body)
	if err != nil || refusal != nil {
		if failureOf(request.Context(), refusal, err) != nil {
			r.served(request, servedFailure)
		} else if err == nil {
			r.served(request, servedDenial)
		}
		return refusal, err
	}
	response, err := r.askCandidateOrMonolith(request, granted, permit)
	if err != nil {
		return nil, failureAfterCheck{err, granted}
	}
	return response, nil
}

// askCandidateOrMonolith falls back on the monolith if the candidate fails and it is safe to ask
// twice, or if the request never reached it.
func (r *carvedRoute) askCandidateOrMonolith(request *http.Request, granted http.Header, permit permit) (*http.Response, error) {
	ctx := request.Context()
	canFallBack := request.GetBody != nil
	if r.mayRepeat(request) && !canFallBack {
		var err error
		_, canFallBack, err = keepBody(request, int64(r.MaxBody))
		if err != nil {
			return nil, err
		}
	}

	tellOutcome(ctx, servedByCandidate) // in case the user leaves first
	response, err := r.askCandidate(r.forCandidate(ctx, request, granted), canFallBack)
	if err != nil && (ctx.Err() != nil || errors.As(err, new(clientError))) {
		return nil, err
	}
	if err == nil {
		r.addGranted(response.Header, granted)
	}
	failure := failureOf(ctx, response, err)
	r.judge(permit, failure)
	switch {
	case err == nil && failure == nil:
		r.served(request, servedByCandidate)
		return response, nil
	case !canFallBack && !wasNotSent(err):
		r.served(request, servedFailure)
		return response, err
	case err == nil:
		_ = response.Body.Close()
	}
	response, err = r.askMonolith(request, servedByFallback)
	if err == nil {
		addCookies(response.Header, granted)
	}
	return response, err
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
	toHead := time.Since(start)
	if err == nil && hold && r.isWorthHolding(response) {
		err = r.hold(response)
		if err != nil {
			_ = response.Body.Close()
		}
	}
	r.ledger.noteLatency(ctx, candidateSide, start, toHead, response, err)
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
