package ingest_test

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"hotpath/internal/testbed"
)

const oneSource = "ingest: {sources: [{name: web, write_key: test-key}]}"

// A requestCase is a line of testdata/*.jsonl: an example of a rule, or a request recorded from a real SDK.
type requestCase struct {
	Name, Client, Method, Path, Body string
	BodyBase64                       []byte `json:"body_base64"`
	Headers                          map[string]string
	Gzip, Chunked                    bool
	Repeat                           int

	// Reply and each of Stored are parts of what must come.
	Status       int
	Reply        any
	ReplyHeaders map[string]string `json:"reply_headers"`
	Stored       []any
	Events       int
	Absent       []string
	Age          *float64 `json:"age_s"` // receivedAt minus timestamp
	AgeSlack     float64  `json:"age_slack_s"`
}

var relativeTime = regexp.MustCompile(`<now([+-]\d+)>`)

// withTimes puts a time in place of each <now-60>, which is in seconds.
func withTimes(body string, now time.Time) string {
	return relativeTime.ReplaceAllStringFunc(body, func(found string) string {
		seconds, _ := strconv.Atoi(relativeTime.FindStringSubmatch(found)[1])
		return now.Add(time.Duration(seconds) * time.Second).Format(time.RFC3339Nano)
	})
}

func decode(t *testing.T, text string, into any) {
	t.Helper()
	d := json.NewDecoder(strings.NewReader(text))
	d.UseNumber()
	require.NoError(t, d.Decode(into))
}

func contains(got, want any) bool {
	switch want := want.(type) {
	case map[string]any:
		got, ok := got.(map[string]any)
		for key, value := range want {
			_, has := got[key]
			ok = ok && has && contains(got[key], value)
		}
		return ok
	case []any:
		got, ok := got.([]any)
		ok = ok && len(got) == len(want)
		for i := 0; ok && i < len(want); i++ {
			ok = contains(got[i], want[i])
		}
		return ok
	}
	return got == want
}

func zipped(data []byte) []byte {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	_, _ = w.Write(data)
	_ = w.Close()
	return b.Bytes()
}

func TestCases(t *testing.T) {
	for _, file := range []string{"testdata/ingest.jsonl", "testdata/clients.jsonl", "testdata/sdk-requests.jsonl"} {
		text, err := os.ReadFile(file)
		require.NoError(t, err)
		for line := range strings.Lines(string(text)) {
			var c requestCase
			decode(t, line, &c)
			for way, handOff := range map[string]bool{"fast lane": false, "net-http": true} {
				t.Run(cmp.Or(c.Name, c.Client+c.Path)+"/"+way, func(t *testing.T) {
					t.Parallel()
					c.run(t, handOff)
				})
			}
		}
	}
}

func (c *requestCase) run(t *testing.T, handOff bool) {
	h := testbed.StartHotpath(t, oneSource)
	client := &http.Client{Transport: &http.Transport{MaxConnsPerHost: 1}}
	if handOff { // A path that the fast lane does not know gives the connection to net/http.
		require.Equal(t, http.StatusNotFound, (&requestCase{Method: http.MethodGet, Path: "/nowhere"}).send(t, client, h.URL).Status)
	}
	var reply testbed.Response
	for range max(1, c.Repeat) {
		reply = c.send(t, client, h.URL)
	}
	client.CloseIdleConnections()
	require.Zero(t, h.Stop())

	require.Equal(t, cmp.Or(c.Status, http.StatusOK), reply.Status, reply.Body)
	if c.Reply != nil {
		var got any
		decode(t, reply.Body, &got)
		assert.True(t, contains(got, c.Reply), reply.Body)
	}
	for name, part := range c.ReplyHeaders {
		assert.NotEmpty(t, reply.Header.Get(name), name)
		assert.Contains(t, strings.ToLower(reply.Header.Get(name)), part)
	}
	rejected, _ := filepath.Glob(filepath.Join(h.Command.Dir, "data/rejected/*"))
	assert.Equal(t, reply.Status == http.StatusBadRequest || gjson.Get(reply.Body, "rejected.0").Exists(), len(rejected) > 0)

	lines := h.Archived()
	require.Len(t, lines, max(c.Events, len(c.Stored)))
	for i, line := range lines {
		c.checkStored(t, h, i, line)
	}
}

func (c *requestCase) send(t *testing.T, client *http.Client, url string) testbed.Response {
	body, headers := append([]byte(withTimes(c.Body, time.Now())), c.BodyBase64...), http.Header{}
	if c.Headers == nil {
		headers.Set("Authorization", "Basic dGVzdC1rZXk6")
	}
	for name, value := range c.Headers {
		headers.Set(name, value)
	}
	if c.Gzip {
		body = zipped(body)
		headers.Set("Content-Encoding", "gzip")
	}
	request, err := http.NewRequest(cmp.Or(c.Method, http.MethodPost), url+c.Path, bytes.NewReader(body))
	require.NoError(t, err)
	request.Header = headers
	if c.Chunked {
		request.ContentLength = -1
	}
	response, err := client.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return testbed.Response{Status: response.StatusCode, Header: response.Header, Body: string(text)}
}

func (c *requestCase) checkStored(t *testing.T, h *testbed.Hotpath, i int, line string) {
	require.True(t, jsontext.Value(line).IsValid(), line)
	var event map[string]any
	decode(t, line, &event)
	if c.Stored != nil {
		assert.True(t, contains(event, c.Stored[i]), line)
	}
	assert.Equal(t, "web", event["sourceName"])
	assert.NotEmpty(t, gjson.Get(line, "messageId").Str)
	for _, field := range append([]string{"writeKey"}, c.Absent...) {
		assert.NotContains(t, event, field)
	}
	timeOf := func(field string) time.Time {
		parsed, err := time.Parse("2006-01-02T15:04:05.000Z", fmt.Sprint(event[field]))
		require.NoError(t, err)
		return parsed
	}
	received, happened := timeOf("receivedAt"), timeOf("timestamp")
	if c.Age != nil {
		assert.InDelta(t, *c.Age, received.Sub(happened).Seconds(), max(c.AgeSlack, 0.0001))
	}
	assert.DirExists(t, filepath.Join(h.Command.Dir, received.Format("data/events/dt=2006-01-02/hour=15")))
}
