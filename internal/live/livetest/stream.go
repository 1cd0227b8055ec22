// Package livetest is the conformance suite for live's sources, and a viewer for tests.
package livetest

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"hotpath/internal/testbed"
)

// An Event is the fields of one Server-Sent Event. A comment is the field "".
type Event map[string]string

// A Viewer reads an event stream.
type Viewer struct {
	*http.Response
	t     *testing.T
	lines *bufio.Reader
}

// Watch opens a stream. headers alternates names and values.
func Watch(t *testing.T, client *http.Client, url string, headers ...string) *Viewer {
	t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), testbed.Patience)
	t.Cleanup(cancel)
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	require.NoError(t, err)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Add(headers[i], headers[i+1])
	}
	response, err := client.Do(request) //nolint:bodyclose // It is closed with the context.
	require.NoError(t, err)
	require.Equal(t, http.StatusOK, response.StatusCode)
	return &Viewer{response, t, bufio.NewReader(response.Body)}
}

// Block returns the lines up to the next empty one, or nil at the end of the stream.
func (v *Viewer) Block() Event {
	v.t.Helper()
	for event := (Event{}); ; {
		line, err := v.lines.ReadString('\n')
		if err == io.EOF && line == "" && len(event) == 0 {
			return nil
		}
		require.NoError(v.t, err)
		if line == "\n" {
			return event
		}
		name, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), ":")
		event[name] = strings.TrimPrefix(value, " ")
	}
}

// NextVersion returns the data of the next event that is no status.
func (v *Viewer) NextVersion() string {
	v.t.Helper()
	for {
		event := v.Next()
		if event["event"] != "status" {
			return event["data"]
		}
	}
}

// Next returns the next event that EventSource would dispatch.
func (v *Viewer) Next() Event {
	v.t.Helper()
	for {
		event := v.Block()
		require.NotNil(v.t, event, "the stream ended")
		if event["data"] != "" {
			return event
		}
	}
}
