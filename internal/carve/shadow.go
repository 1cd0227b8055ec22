package carve

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"runtime/debug"
	"time"

	"hotpath/internal/carve/compare"
	"hotpath/internal/platform/tracing"
)

// shadowHeader marks the requests whose replies no user will see.
const shadowHeader = "X-Hotpath-Shadow"

// An exchange is a request and the monolith's reply, on their way to a comparison.
type exchange struct {
	request  *http.Request
	body     []byte
	monolith compare.Reply
}

// shadow has the monolith answer. The copy leaves only once the user has the whole reply, so
// nothing that the candidate does can hold the user up.
func (r *carvedRoute) shadow(request *http.Request) (*http.Response, error) {
	if r.inFlight.Add(1) > int64(r.MaxCopies) {
		r.endCopy(copyDropped)
		return r.askMonolith(request, servedByMonolith)
	}
	body, kept, err := keepBody(request, int64(r.MaxBody))
	if err != nil {
		r.endCopy(copySkipped)
		return nil, err
	}
	response, err := r.askMonolith(request, servedByMonolith)
	if err != nil || !kept || !isComparable(response) {
		r.endCopy(copySkipped)
		return response, err
	}
	reply := compare.Reply{Status: response.StatusCode, Header: response.Header.Clone()}
	response.Body = &tap{ReadCloser: response.Body, limit: int64(r.MaxBody), done: func(data []byte, whole bool) {
		reply.Body = data
		if !whole {
			r.endCopy(copySkipped)
			return
		}
		r.copies.start(func(ctx context.Context) { r.runCopy(ctx, exchange{request, body, reply}) })
	}}
	return response, nil
}

// isComparable rules out streams, a 304, which only the maker of an ETag can give, and a failure, to
// match which is no merit.
func isComparable(response *http.Response) bool {
	status := response.StatusCode
	return status != http.StatusSwitchingProtocols && status != http.StatusNotModified && status < http.StatusInternalServerError && mediaType(response) != "text/event-stream"
}

func (r *carvedRoute) endCopy(o outcome) {
	r.ledger.count(o)
	r.inFlight.Add(-1)
}

func (r *carvedRoute) runCopy(ctx context.Context, e exchange) {
	result := copySkipped
	ctx, span := tracing.StartLinked(ctx, "shadow copy", tracing.Current(e.request.Context()))
	defer func() {
		// No net/http is above this goroutine, and an experiment must not take the proxy down.
		if cause := recover(); cause != nil {
			r.log.Error("a comparison panicked", "panic", cause, "stack", string(debug.Stack()))
		}
		span.Set("hotpath.route", r.Name)
		span.Set("hotpath.outcome", outcomeLabels[result])
		span.End()
		r.endCopy(result)
	}()
	result = r.compareCopy(ctx, e)
}

func (r *carvedRoute) compareCopy(ctx context.Context, e exchange) outcome {
	if r.decode(&e.monolith) != nil {
		return copySkipped
	}
	candidate, denied, err := r.sendCopy(ctx, e.request, e.body)
	switch {
	case errors.As(err, new(candidateError)) && ctx.Err() == nil:
		r.ledger.noteFailure(err)
		return copyFailed
	case err != nil, denied && candidate.Status >= http.StatusInternalServerError: // The monolith has failed.
		return copySkipped
	case denied && e.monolith.Status/100 != 2:
		return copyDenied
	}

	differences := r.Compare.Compare(e.monolith, candidate)
	if candidate.Status >= http.StatusInternalServerError {
		r.ledger.noteFailure(statusError(candidate.Status))
		r.recordDifferences(e, candidate, differences)
		return copyFailed
	}
	if len(differences) > 0 && r.Compare.Noise {
		differences = r.withoutNoise(ctx, e, differences)
	}
	if len(differences) == 0 {
		return copyMatched
	}
	r.recordDifferences(e, candidate, differences)
	return copyDiffered
}

// sendCopy returns what the user would have got in a rollout: the candidate's reply, or the auth
// check's refusal.
func (r *carvedRoute) sendCopy(ctx context.Context, request *http.Request, body []byte) (reply compare.Reply, denied bool, err error) {
	checking, cancel := context.WithTimeout(ctx, r.Timeout)
	defer cancel()
	granted, refusal, err := r.authorize(checking, request, body)
	if err != nil {
		return reply, false, err
	}
	if refusal != nil {
		reply, err = r.readReply(refusal)
		return reply, true, err
	}

	ctx, cancel = context.WithTimeout(ctx, r.Timeout)
	defer cancel()
	duplicate := r.forCandidate(ctx, request, granted)
	duplicate.Header.Set(shadowHeader, "1")
	start := time.Now()
	response, err := r.candidate.RoundTrip(duplicate)
	toHead := time.Since(start)
	if err == nil {
		r.addGranted(response.Header, granted)
		reply, err = r.readReply(response)
	}
	r.ledger.noteLatency(ctx, candidateSide, start, toHead, response, err)
	if err != nil && ctx.Err() != nil {
		err = fmt.Errorf("no answer within %v", r.Timeout)
	}
	if err != nil {
		err = candidateError{err}
	}
	return reply, false, err
}

// withoutNoise drops the differences in places where the monolith disagrees with itself. It asks
// the monolith again only if the noise that is known does not explain them.
func (r *carvedRoute) withoutNoise(ctx context.Context, e exchange, differences []compare.Difference) []compare.Difference {
	differences = r.ledger.withoutKnownNoise(differences)
	if len(differences) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, r.Timeout)
	defer cancel()
	request := again(ctx, e.request)
	request.Header.Set(shadowHeader, "1")
	response, err := r.monolith.RoundTrip(request)
	if err != nil {
		return differences
	}
	second, err := r.readReply(response)
	if err != nil {
		return differences
	}
	noise := r.Compare.Compare(e.monolith, second)
	r.recordNoise(e, second, noise)
	return compare.Without(differences, noise)
}

func (r *carvedRoute) readReply(response *http.Response) (compare.Reply, error) {
	defer response.Body.Close()
	body, _, whole, err := readAhead(response.Body, int64(r.MaxBody))
	reply := compare.Reply{Status: response.StatusCode, Header: response.Header, Body: body}
	switch {
	case err != nil:
		return reply, err
	case !whole:
		return reply, fmt.Errorf("the reply is over max_body, %v", r.MaxBody)
	}
	return reply, r.decode(&reply)
}

// decode undoes a reply's Content-Encoding.
func (r *carvedRoute) decode(reply *compare.Reply) (err error) {
	encoding := reply.Header.Get("Content-Encoding")
	if encoding == "" || encoding == "identity" || len(reply.Body) == 0 {
		return nil
	}
	reply.Body, err = decompress(encoding, reply.Body, r.MaxBody)
	if err != nil {
		return fmt.Errorf("cannot undo the reply's Content-Encoding: %w", err)
	}
	return nil
}
