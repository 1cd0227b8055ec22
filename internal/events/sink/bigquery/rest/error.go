package rest

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/go-json-experiment/json"
)

// Some of the reasons that BigQuery gives for an error.
const (
	AccessDenied      = "accessDenied"
	Invalid           = "invalid"
	QuotaExceeded     = "quotaExceeded"
	RateLimitExceeded = "rateLimitExceeded"
)

// An Error is BigQuery's refusal of a request, or the failure of a job.
type Error struct {
	// Status is the answer's, and 0 for a job.
	Status  int    `json:"-"`
	Reason  string `json:"reason"`
	Message string `json:"message"`
}

// Error quotes the message, which may have a sender's text.
func (e *Error) Error() string {
	if e.Status == 0 {
		return fmt.Sprintf("BigQuery's job failed (%.40s): %.400q", e.Reason, e.Message)
	}
	return fmt.Sprintf("BigQuery answered %d (%.40s): %.400q", e.Status, cmp.Or(e.Reason, http.StatusText(e.Status)), e.Message)
}

func refusal(status int, answer []byte) *Error {
	var reply struct {
		Error struct {
			Message string  `json:"message"`
			Errors  []Error `json:"errors"`
		} `json:"error"`
	}
	_ = json.Unmarshal(answer, &reply) // A proxy may have answered, and the status then says all.
	e := &Error{Status: status, Message: reply.Error.Message}
	if len(reply.Error.Errors) > 0 {
		e.Reason = reply.Error.Errors[0].Reason
	}
	return e
}

// HasStatus reports whether err is an answer with one of these statuses.
func HasStatus(err error, statuses ...int) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && slices.Contains(statuses, e.Status)
}

// HasReason reports whether err is an answer or a failed job with one of these reasons.
func HasReason(err error, reasons ...string) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && slices.Contains(reasons, e.Reason)
}

// IsNotFound reports whether err says that what was asked for is not there.
func IsNotFound(err error) bool { return HasStatus(err, http.StatusNotFound) }

// IsFailedJob reports whether err is that of a job which has ended, and has changed nothing.
func IsFailedJob(err error) bool { return HasStatus(err, 0) }

// isPassing reports whether a job may well succeed if it is run again.
func isPassing(err error) bool {
	return HasReason(err, RateLimitExceeded, "jobRateLimitExceeded", "backendError", "jobBackendError", "internalError", "jobInternalError")
}
