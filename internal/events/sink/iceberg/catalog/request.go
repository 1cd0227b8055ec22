package catalog

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/tidwall/gjson"

	"hotpath/internal/events/sink"
	"hotpath/internal/platform/post"
)

// maxAnswerSize has room for the metadata of half a million snapshots.
const maxAnswerSize, maxRefusalSize = 512 << 20, 64 << 10

// statusLoginExpired is the protocol's own.
const statusLoginExpired = 419

// A refusal is an answer other than 2xx.
type refusal struct {
	status int
	// message is quoted, and has no secrets.
	message string
}

func (r *refusal) Error() string {
	return fmt.Sprintf("the catalog answered %d %s: %s", r.status, http.StatusText(r.status), r.message)
}

func hasStatus(err error, statuses ...int) bool {
	r, ok := errors.AsType[*refusal](err)
	return ok && slices.Contains(statuses, r.status)
}

// IsDenial reports whether the catalog has refused the login, or its right to do this.
func IsDenial(err error) bool {
	return hasStatus(err, http.StatusUnauthorized, http.StatusForbidden, statusLoginExpired)
}

// IsRefusal reports whether the catalog has turned a request down, and would do so again.
func IsRefusal(err error) bool {
	r, ok := errors.AsType[*refusal](err)
	return ok && r.status < http.StatusInternalServerError
}

// call sends body and fills answer, either of which may be nil.
func (c *Client) call(ctx context.Context, method, path string, body, answer any) (err error) {
	var encoded []byte
	if body != nil {
		if encoded, err = json.Marshal(body); err != nil {
			return err
		}
	}
	limited, cancel := context.WithTimeout(ctx, c.Timeout)
	defer cancel()
	err = c.exchange(limited, method, path, encoded, answer)
	if hasStatus(err, http.StatusUnauthorized, statusLoginExpired) && c.Login != nil && c.Login.forget() {
		err = c.exchange(limited, method, path, encoded, answer)
	}
	if err != nil && limited.Err() != nil && ctx.Err() == nil {
		return fmt.Errorf("no answer in time (the `timeout` is %v)", c.Timeout)
	}
	return err
}

func (c *Client) exchange(ctx context.Context, method, path string, body []byte, answer any) error {
	request, err := http.NewRequestWithContext(ctx, method, c.Server+path, bytes.NewReader(body))
	if err != nil {
		return errors.New("the catalog's URL is not valid")
	}
	request.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json"}, "User-Agent": {"hotpath"}}
	if c.Vended {
		request.Header.Set("X-Iceberg-Access-Delegation", "vended-credentials")
	}
	if c.Login != nil {
		if err := c.Login.authorize(request, body); err != nil {
			return fmt.Errorf("cannot log in: %s", c.Secrets.Hide(err.Error()))
		}
	}
	response, err := c.HTTP.Do(request)
	if err != nil {
		return fmt.Errorf("no answer from the catalog: %w", post.Redact(err))
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		return c.refusalOf(request, response)
	}
	content := io.LimitReader(response.Body, maxAnswerSize)
	if answer == nil {
		_, _ = io.Copy(io.Discard, content) // The status has decided.
		return nil
	}
	if json.UnmarshalRead(content, answer) != nil { // Its error may quote credentials.
		return errors.New("the catalog's answer is cut short, or is not that of an Iceberg REST catalog")
	}
	return nil
}

func (c *Client) refusalOf(request *http.Request, response *http.Response) error {
	body, _ := io.ReadAll(io.LimitReader(response.Body, maxRefusalSize)) // The status has decided.
	message := cmp.Or(gjson.GetBytes(body, "error.message").Str, gjson.GetBytes(body, "message").Str, string(body))
	// These were fetched, so the settings do not have them.
	message = sink.NewSecrets(request.Header.Get("Authorization"), request.Header.Get("X-Amz-Security-Token")).Hide(message)
	r := &refusal{response.StatusCode, c.Secrets.Quote(message)}
	if wait := post.RetryAfter(response.Header); wait > 0 {
		return &sink.Failure{Err: r, RetryAfter: wait}
	}
	return r
}
