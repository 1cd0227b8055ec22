package webhook_test

import (
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/events/sink"
	"hotpath/internal/events/sink/sinktest"
	"hotpath/internal/events/sink/webhook"
	"hotpath/internal/platform/config"
)

func load(url, yaml string) (*webhook.Config, error) {
	doc, c := config.New("hotpath.yaml", "", nil), new(webhook.Config)
	if err := doc.Decode([]byte(yaml), c); err != nil {
		return nil, err
	}
	c.Check(doc.Root(), sink.Scope{URL: config.URL(url)})
	return c, doc.Err()
}

func openWith(t *testing.T, url, yaml string) *sinktest.Driver {
	loaded, err := load(url, yaml)
	require.NoError(t, err)
	return open(t, url, func(c *webhook.Config) { *c = *loaded })
}

func bodiesOf(t *testing.T, yaml string, lines ...string) (bodies []string) {
	receiver := sinktest.StartReceiver(t, sinktest.Always(http.StatusOK))
	hook := openWith(t, receiver.URL, yaml)
	require.NoError(t, hook.Flush(t.Context(), sinktest.Add(hook, lines...)))
	for _, r := range receiver.Requests() {
		bodies = append(bodies, r.Body)
	}
	return bodies
}

func TestABodyIsMadeOfAnEventsValues(t *testing.T) {
	const line = `{"userId":"a\",\"admin\":\"{{$.n}}","n":12345678901234567890.10,"yes":true,"none":null,"blank":" ","email":" Ann@Example.com ","items":[{"sku":"x"},{"sku":2}]}`
	hash := fmt.Sprintf(`"%x"`, sha256.Sum256([]byte("ann@example.com")))
	for body, want := range map[string]string{
		`{a: "{{$.n}}", b: "{{ $.yes }}", c: "{{$.none}}", d: "{{$.items[0]}}"}`: `{"a":12345678901234567890.10,"b":true,"c":null,"d":{"sku":"x"}}`,
		`{a: "{{$.userId}}", b: "is {{$.userId}}"}`:                              `{"a":"a\",\"admin\":\"{{$.n}}","b":"is a\",\"admin\":\"{{$.n}}"}`,
		`{a: "{{$.gone}}", b: ["{{$.gone}}", 1], c: {d: "{{$.gone}}"}}`:          `{"b":[null,1],"c":{}}`,
		`{a: "{{$.yes}}/{{$.gone}}/{{$.none}}/{{$.items[1]}}"}`:                  `{"a":"true///{\"sku\":2}"}`,
		`{a: "{{$.email | sha256}}", b: "{{$.blank|sha256}}"}`:                   `{"a":` + hash + `}`,
		`{a: "{{$.items[*].sku}}", b: "{{$..gone}}", fixed: [1, {x: "}}"}]}`:     `{"a":["x",2],"b":[],"fixed":[1,{"x":"}}"}]}`,
		`"{{$}}"`: line,
	} {
		assert.Equal(t, []string{want}, bodiesOf(t, "body: "+body, line), body)
	}
}

func TestABatchWrapsBodiesWithinTheLimits(t *testing.T) {
	lines := []string{`{"n":1}`, `{"n":2}`, `{"n":3}`}
	assert.Equal(t, []string{`{"v":1}`, `{"v":2}`, `{"v":3}`}, bodiesOf(t, `body: {v: "{{$.n}}"}`, lines...))
	assert.Equal(t, []string{`[{"n":1},{"n":2},{"n":3}]`}, bodiesOf(t, `batch: "{{events}}"`, lines...))
	assert.Equal(t, []string{`{"key":"k","events":[1,2]}`, `{"key":"k","events":[3]}`},
		bodiesOf(t, `{body: "{{$.n}}", batch: {key: k, events: "{{events}}"}, max_batch_events: 2}`, lines...))

	long := fmt.Sprintf(`{body: "%s{{$.n}}", batch: "{{events}}", max_batch_size: 1KiB}`, strings.Repeat("x", 600))
	assert.Len(t, bodiesOf(t, long, lines...), 3)
}

func TestAMistakeInTheShapeIsNamed(t *testing.T) {
	for yaml, want := range map[string]string{
		`body: {a: "{{userId}}"}`:                    "must have a path",
		`body: {a: "{{$.a | md5}}"}`:                 "there is only sha256",
		`body: {a: "{{$.a"}`:                         "no }} closes",
		`body: {"{{$.a}}": 1}`:                       "only a value may",
		`batch: {a: 1}`:                              `"{{events}}" once`,
		`batch: {a: "{{events}}", b: "{{$.event}}"}`: "no other placeholder",
		`method: GET`:                                "POST",
		`concurrency: 0`:                             "concurrency",
		`rate_limit: 0`:                              "leave it out",
		`{body: {a: 1}, format: segment}`:            "whole events",
	} {
		_, err := load("https://example.com", yaml)
		assert.ErrorContains(t, err, want, yaml)
	}
}

func TestAReceiversErrorIsShownWithoutTheSecrets(t *testing.T) {
	echo := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		w.WriteHeader(http.StatusUnprocessableEntity)
		_, password, _ := r.BasicAuth()
		fmt.Fprintf(w, "no\x1b[2J\nprice in %s %s %s %s %s %s%s", r.Method, r.RequestURI, r.Header["Authorization"], password, r.Header["X-Key"], body, strings.Repeat("x", 5000))
	}))
	defer echo.Close()
	url := strings.Replace(echo.URL, "//", "//me:hush-1@", 1) + "/events/hush-2-in-the-path?key=hush%2F3"
	hook := openWith(t, url, `{method: put, headers: {X-Key: Token hush-4}, body: {key: hush-5, user: "{{$.userId}}"}}`)

	var refused *sinktest.Refused
	require.ErrorAs(t, hook.Flush(t.Context(), sinktest.Add(hook, `{"userId":"ann"}`)), &refused)
	assert.Contains(t, refused.Reason, `422 Unprocessable Entity: "no\x1b[2J price in PUT /events/***?key=*** [Basic ***`)
	assert.Contains(t, refused.Reason, "ann")
	assert.NotContains(t, refused.Reason, "hush")
	assert.Less(t, len(refused.Reason), 400)
}

func TestACheckOfAnAPISendsNoBodyAndClaimsNoSuccess(t *testing.T) {
	receiver := sinktest.StartReceiver(t, sinktest.Always(http.StatusMethodNotAllowed))
	hook := openWith(t, receiver.URL, `body: {a: 1}`)
	require.ErrorAs(t, hook.Check(t.Context()), new(sink.Untested))
	assert.Empty(t, receiver.Requests()[0].Body)

	receiver.Close()
	require.ErrorContains(t, hook.Check(t.Context()), "no answer")
}

func TestARateLimitSpacesRequestsAcrossLanes(t *testing.T) {
	began := time.Now()
	assert.Len(t, bodiesOf(t, `{body: {a: 1}, concurrency: 4, rate_limit: 100}`, sinktest.Events(11)...), 11)
	assert.GreaterOrEqual(t, time.Since(began), 100*time.Millisecond)
}

func TestConformsInLanes(t *testing.T) {
	sinktest.Run(t, sinktest.Kind{Ordered: true, New: func(t *testing.T, _ bool) sinktest.Destination {
		receiver := sinktest.StartReceiver(t, sinktest.Always(http.StatusOK))
		gate := sinktest.NewGate(t).To(receiver.Listener.Addr().String())
		return sinktest.Destination{
			Open: func() (sink.Sink, error) {
				return openWith(t, "http://"+gate.Addr().String(), `{concurrency: 4, max_batch_events: 100, timeout: 10m}`).Sink, nil
			},
			Received: receiver.Lines, Outage: gate,
		}
	}})
}
