//go:build integration

package iceberg

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"hotpath/internal/events/sink"
	"hotpath/internal/events/sink/iceberg"
	"hotpath/internal/events/sink/iceberg/icebergtest"
	"hotpath/internal/events/sink/sinktest"
	"hotpath/internal/platform/config"
	"hotpath/internal/testbed"
)

func (s *servers) conforms(t *testing.T) {
	sinktest.Run(t, sinktest.Kind{Once: true, Columns: true, New: func(t *testing.T, _ bool) sinktest.Destination {
		c, gate := config.Defaults[iceberg.Config](), sinktest.NewGate(t).To(s.catalog.Address)
		direct := s.catalog.URL("t" + strings.ToLower(rand.Text()))
		options := sinktest.Options
		options.ID, options.URL = "node", config.URL(strings.Replace(direct, s.catalog.Address, gate.Addr().String(), 1))
		return sinktest.Destination{
			Open:     func() (sink.Sink, error) { return c.Open(t.Context(), options) },
			Received: func() []string { return icebergtest.Lines(t, c, config.URL(direct)) },
			Outage:   gate,
		}
	}})
}

// vending adds credentials to each table that is loaded with a request for them.
func (s *servers) vending() func(*http.Response) error {
	var values []any
	for _, variable := range s.minio.EnvAllowing("s3:*") {
		_, value, _ := strings.Cut(variable, "=")
		values = append(values, value)
	}
	vended := fmt.Sprintf(`{"storage-credentials":[{"prefix":"s3://lake/","config":{"s3.access-key-id":%q,"s3.secret-access-key":%q,"s3.session-token":%q,"s3.endpoint":%q}}],`,
		append(values, s.minio.URL)...)
	return func(r *http.Response) error {
		body, err := io.ReadAll(r.Body)
		if gjson.GetBytes(body, "metadata").Exists() && r.Request.Header.Get("X-Iceberg-Access-Delegation") == "vended-credentials" {
			body = append([]byte(vended), body[1:]...)
		}
		r.Body, r.ContentLength = io.NopCloser(bytes.NewReader(body)), -1
		r.Header.Del("Content-Length")
		return err
	}
}

func (s *servers) awkward(t *testing.T) {
	url, archive := s.through(t, "awkward", s.vending()), t.TempDir() //nolint:bodyclose // The proxy closes it.
	withArchive := func(more string) string {
		return strings.TrimSuffix(settings(url, `, location: "s3://lake/awkward"`+more), "]") + `, {name: archive, url: "file://` + archive + `"}]`
	}
	h := testbed.NewHotpath(t, withArchive(fmt.Sprintf(", vended_credentials: false, endpoint: %q", s.minio.URL)))
	h.Command.Env = []string{"AWS_SECRET_ACCESS_KEY=not-the-secret"}
	check := func() (status int, output string) {
		testbed.WaitFor(t, "the catalog to answer within a check's few seconds", func() bool {
			status, output = h.CLI("check", "--connect").Run(t)
			return !strings.Contains(output, "deadline exceeded")
		})
		return status, output
	}
	status, output := check()
	assert.NotZero(t, status)
	assert.Contains(t, output, "cannot write to s3://lake/awkward/data")

	h.Configure(withArchive(""))
	status, output = check()
	require.Zero(t, status, output)
	post(t, h.Start(), "web", sinktest.Hostile(1, 400)...)
	require.Zero(t, h.Stop())
	h.CLI("drain").Output(t)
	want := map[string]map[string]string{}
	for _, line := range testbed.ArchiveLines(t, archive) {
		want[gjson.Get(line, "messageId").Str] = sinktest.Values(line)
	}
	lines, _ := s.pyiceberg(t, "awkward")
	require.Len(t, lines, 400)
	for _, line := range lines {
		require.True(t, maps.Equal(want[gjson.Get(line, "messageId").Str], sinktest.Values(line)), "%.500s", line)
	}
}

func (s *servers) kills(t *testing.T) {
	// Each node is killed at every other commit, after the catalog has made it. Other answers are lost too.
	var sent []string
	var nodes []*testbed.Hotpath
	var committed []chan struct{}
	for range 3 {
		var commits atomic.Int64
		made := make(chan struct{}, 100)
		url := s.through(t, "kills", func(r *http.Response) error {
			if r.Request.Method != http.MethodPost || !strings.HasSuffix(r.Request.URL.Path, "/kills") || r.StatusCode != http.StatusOK {
				return nil
			}
			switch n := commits.Add(1); {
			case n <= 6 && n%2 == 0:
				made <- struct{}{}
				<-r.Request.Context().Done()
			case n%3 != 0:
				return nil
			}
			return errors.New("the answer is lost")
		})
		nodes, committed = append(nodes, testbed.StartHotpath(t, settings(url, s.onS3("kills")+", roll_size: 4KiB"))), append(committed, made)
	}
	for round := range 3 {
		for node, h := range nodes {
			var events []string
			for i := range 60 {
				events = append(events, track(fmt.Sprint(round, "-", node, "-", i), "u"))
			}
			post(t, h, "web", events...)
			sent = append(sent, events...)
		}
		for node, h := range nodes {
			h.WaitFor("a commit", func() bool { return len(committed[node]) > round })
			h.Kill()
			h.Start()
		}
	}
	for _, h := range nodes {
		h.WaitFor("the rest", func() bool { return h.Metric("hotpath_sink_backlog_events") == 0 })
	}
	lines, _ := s.pyiceberg(t, "kills")
	assert.Equal(t, sortedIDs(sent), sortedIDs(lines))
	assert.Contains(t, nodes[0].CLI("compact", "--sink", "lake").Output(t), "with 540 events; 0 duplicates dropped")
	assert.Equal(t, strings.Join(sortedIDs(sent), " "), s.ids(t, nodes[0]))
}
