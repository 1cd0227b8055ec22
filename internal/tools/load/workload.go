package load

import (
	"cmp"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/textproto"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
	"golang.org/x/net/http/httpguts"
)

// maxBatch is the most events or keys that Hotpath takes in one request.
const maxBatch = 10_000

// A Workload is the requests to send. The zero value is a plain GET.
type Workload struct {
	method string
	header http.Header
	// path, if set, turns the path that a target was given into the one to ask for.
	path func(string) string
	// fixed is the body of every request, unless body is set. It may be large, so clients share it.
	fixed []byte
	// body appends the next request's body. Many goroutines call it.
	body func([]byte) []byte
	// urls, if set, take the place of each target's own path and query.
	urls []*url.URL
	// expected has the statuses of a success. Without any, that is every 2xx.
	expected []int
	// expectedText must be somewhere in the body of a success.
	expectedText []byte
	// check finds a failure in the body of a 2xx.
	check func(reply []byte) error
	// watches is true if the replies are streams of events.
	watches bool
}

// Plain sends the same request every time. The method defaults to GET, or POST with a body.
func Plain(method string, body []byte) (Workload, error) {
	if method != "" && !httpguts.ValidHeaderFieldName(method) {
		return Workload{}, fmt.Errorf("--method %q is not an HTTP method", method)
	}
	w := Workload{method: strings.ToUpper(method), fixed: body}
	if len(body) > 0 {
		w.method = cmp.Or(w.method, http.MethodPost)
	}
	return w, nil
}

// Events sends Segment track events that no run has sent before, batch to a request.
func Events(writeKey string, batch int) (Workload, error) {
	path, open, end := "/v1/batch", `{"batch":[`, "]}"
	if batch == 1 {
		path, open, end = "/v1/track", "", ""
	}
	run := rand.Text()
	var sent atomic.Int64
	w := Workload{
		method: http.MethodPost,
		header: http.Header{"Content-Type": {"application/json"}, "Authorization": {basic(writeKey, "")}},
		path:   func(given string) string { return cmp.Or(strings.TrimSuffix(given, "/"), path) },
		body: func(b []byte) []byte {
			first, now := sent.Add(int64(batch))-int64(batch), time.Now().UTC().Format("2006-01-02T15:04:05.000Z")
			b = append(b, open...)
			for n := range int64(batch) {
				b = append(appendEvent(b, run, first+n, now), ',')
			}
			return append(b[:len(b)-1], end...)
		},
		check: func(reply []byte) error {
			if gjson.GetBytes(reply, "rejected.0").Exists() {
				return failure("event rejected")
			}
			return nil
		},
	}
	return w, checkBatch(batch)
}

func appendEvent(b []byte, run string, n int64, now string) []byte {
	b = append(append(b, `{"type":"track","event":"Product Viewed","messageId":"bench-`...), run...)
	b = strconv.AppendInt(append(b, '-'), n, 10)
	b = strconv.AppendInt(append(b, `","userId":"user-`...), n%10_007, 10)
	b = append(append(b, `","timestamp":"`...), now...)
	b = strconv.AppendInt(append(b, `","properties":{"sku":"SKU-`...), n%997, 10)
	return append(b, `","name":"Canvas backpack","price":49.5,"currency":"USD"},`+
		`"context":{"library":{"name":"hotpath-bench"},"locale":"en-US","page":{"path":"/products/backpack"}}}`...)
}

// Fetch asks a store for batch keys a request, going round the given ones in order. A reply
// fails unless every key in it is ok.
func Fetch(keys []string, batch int) (Workload, error) {
	if len(keys) == 0 {
		return Workload{}, errors.New("--workload fetch needs --keys, a file with one key a line")
	}
	quoted := make([][]byte, len(keys))
	for i, key := range keys {
		var err error
		quoted[i], err = jsontext.AppendQuote(nil, key)
		if err != nil {
			return Workload{}, fmt.Errorf("--keys: %q is not UTF-8", key)
		}
	}
	var asked atomic.Int64
	w := Workload{
		method: http.MethodPost,
		header: http.Header{"Content-Type": {"application/json"}},
		body: func(b []byte) []byte {
			first := asked.Add(int64(batch)) - int64(batch)
			b = append(b, `{"keys":[`...)
			for n := range int64(batch) {
				b = append(append(b, quoted[(first+n)%int64(len(quoted))]...), ',')
			}
			return append(b[:len(b)-1], "]}"...)
		},
		check: func(reply []byte) error {
			statuses := gjson.GetBytes(reply, "results.#.status").Array()
			if len(statuses) != batch {
				return failure("not a fetch reply")
			}
			for _, status := range statuses {
				if status.Str != "ok" {
					return failure(fmt.Sprintf("key %.20s", status.Str))
				}
			}
			return nil
		},
	}
	return w, checkBatch(batch)
}

// Live makes each connection a viewer of a live document's events.
func Live() Workload {
	return Workload{
		watches: true,
		header:  http.Header{"Accept": {"text/event-stream"}},
		path: func(given string) string {
			if name, ok := strings.CutPrefix(strings.TrimSuffix(given, "/"), "/v1/live/"); ok && !strings.Contains(name, "/") {
				return "/v1/live/" + name + "/events"
			}
			return given
		},
	}
}

func checkBatch(batch int) error {
	if batch < 1 || batch > maxBatch {
		return fmt.Errorf("--batch %d must be from 1 to %d", batch, maxBatch)
	}
	return nil
}

// Expect makes these statuses, and no others, count as a success.
func (w *Workload) Expect(statuses []int) error {
	for _, status := range statuses {
		if status < 200 || status > 599 {
			return fmt.Errorf("--expect %d must be a status from 200 to 599", status)
		}
	}
	w.expected = statuses
	return nil
}

// ExpectBody makes a reply that lacks the text a failure, such as an error page that comes with a 200.
func (w *Workload) ExpectBody(text string) { w.expectedText = []byte(text) }

func (w *Workload) expects(status int) bool {
	if len(w.expected) == 0 {
		return status/100 == 2
	}
	return slices.Contains(w.expected, status)
}

// SetHeaders takes lines of the form "Name: value". They replace the workload's own of that name.
func (w *Workload) SetHeaders(lines []string) error {
	given := http.Header{}
	for i, line := range lines {
		name, value, ok := strings.Cut(line, ":")
		if !ok || !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
			return fmt.Errorf(`--header number %d must be "Name: value" on one line`, i+1) // Its value may be a secret.
		}
		given.Add(name, textproto.TrimString(value))
	}
	for _, name := range []string{"Content-Length", "Transfer-Encoding"} {
		if given[name] != nil {
			return fmt.Errorf("--header %s cannot be set, as it follows from the body", name)
		}
	}
	for name, values := range w.header {
		if given[name] == nil {
			given[name] = values
		}
	}
	w.header = given
	return nil
}

// request is the workload's request to a target, without the body. Its URL has no password.
func (w *Workload) request(target *url.URL) *http.Request {
	u := *target
	u.User, u.Fragment = nil, ""
	if w.path != nil {
		u.Path = w.path(u.Path)
	}
	u.RawQuery = strings.ReplaceAll(u.RawQuery, " ", "%20")
	header := http.Header{"User-Agent": {"hotpath-bench"}}
	maps.Copy(header, w.header)
	if target.User != nil {
		password, _ := target.User.Password()
		header.Set("Authorization", basic(target.User.Username(), password))
	}
	host := cmp.Or(header.Get("Host"), u.Host)
	header.Del("Host")
	return &http.Request{Method: cmp.Or(w.method, http.MethodGet), URL: &u, Host: host, Header: header}
}

func basic(user, password string) string {
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(user+":"+password))
}
