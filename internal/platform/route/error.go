package route

import (
	"fmt"
	"io"
	"net/http"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// An Error is a refusal. It is sent as {"error":{"code":"...","message":"..."}}.
type Error struct {
	Status int `json:"-"`
	// Code is for programs, and never changes.
	Code string `json:"code"`
	// Message is for people, and names the cause.
	Message string `json:"message"`
	// RetryAfter, rounded up to seconds, becomes the header of that name.
	RetryAfter time.Duration `json:"-"`
}

// Errorf returns an Error. A 503 asks for a retry after one second.
func Errorf(status int, code, format string, args ...any) *Error {
	e := &Error{Status: status, Code: code, Message: fmt.Sprintf(format, args...)}
	if status == http.StatusServiceUnavailable {
		e.RetryAfter = time.Second
	}
	return e
}

func (e *Error) Error() string { return e.Message }

// Fail answers with e.
func (w *Reply) Fail(e *Error) {
	w.JSON(e.Status, Marshal(map[string]*Error{"error": e}))
	w.AddRetryAfter(e)
}

// AddRetryAfter adds that header, if e asks for a retry.
func (w *Reply) AddRetryAfter(e *Error) {
	if e.RetryAfter > 0 {
		w.Add("Retry-After", strconv.Itoa(int((e.RetryAfter+time.Second-1)/time.Second)))
	}
}

// Marshal encodes a reply's body, with U+FFFD for whatever a client sent that is not UTF-8. It
// panics on a type that JSON cannot hold.
func Marshal(v any) []byte {
	body, err := json.Marshal(v, jsontext.AllowInvalidUTF8(true), json.Deterministic(true))
	if err != nil {
		panic(err)
	}
	return body
}

// ReadError is for our own clients: it returns the refusal in a response that is not a success.
func ReadError(response *http.Response) *Error {
	var reply struct {
		Error Error `json:"error"`
	}
	if json.UnmarshalRead(io.LimitReader(response.Body, 1<<20), &reply) != nil || reply.Error.Message == "" {
		reply.Error.Message = "the server answered " + response.Status
	}
	reply.Error.Status = response.StatusCode
	return &reply.Error
}
