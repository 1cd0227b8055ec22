package ingest_test

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/testbed"
)

func TestStalledUploadsGiveWayOnEveryProtocol(t *testing.T) {
	// That many are all let in, and leave no room for a batch of 7 MiB.
	const uploads, sent, held = 6, 3 << 20, 4 << 20
	for name, c := range map[string]struct {
		length int64
		http2  bool
	}{"fast lane": {length: 8 << 20}, "chunked": {length: -1}, "HTTP/2": {length: 8 << 20, http2: true}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cert := testbed.WriteCert(t, t.TempDir())
			h := testbed.StartHotpath(t, cert.Settings()+"body_timeout: 1h\n"+oneSource)
			client := &http.Client{Transport: &http.Transport{TLSClientConfig: cert.Trust(), ForceAttemptHTTP2: c.http2}}
			inFlight := func() int { return int(h.Metric("hotpath_ingest_in_flight_bytes")) }

			statuses := make(chan int, uploads)
			for i := range uploads {
				body, feed := io.Pipe()
				t.Cleanup(func() { feed.CloseWithError(io.ErrUnexpectedEOF) })
				request, err := http.NewRequest(http.MethodPost, h.URL+"/v1/batch", body)
				require.NoError(t, err)
				request.ContentLength = c.length
				go func() { statuses <- statusOf(client, request) }()
				_, err = feed.Write(make([]byte, sent))
				require.NoError(t, err)
				h.WaitFor("the upload to arrive", func() bool { return inFlight() >= (i+1)*held })
			}

			large := strings.Repeat(" ", 7<<20) + testbed.Batch(testbed.Track("u", "m"))
			h.WaitFor("a large batch to get through", func() bool {
				reply, err := testbed.Try(http.MethodPost, h.URL+"/v1/batch", large)
				return err == nil && reply.Status == http.StatusOK
			})
			assert.Equal(t, http.StatusServiceUnavailable, <-statuses)
		})
	}
}

func statusOf(client *http.Client, request *http.Request) int {
	response, err := client.Do(request)
	if err != nil {
		return 0
	}
	defer response.Body.Close()
	return response.StatusCode
}

func TestALongReplysMemoryComesBackOnEveryProtocol(t *testing.T) {
	cert := testbed.WriteCert(t, t.TempDir())
	h := testbed.StartHotpath(t, cert.Settings()+oneSource)
	invalid := testbed.Batch(strings.Repeat("{},", 5000))
	for _, http2 := range []bool{false, true} {
		client := &http.Client{Transport: &http.Transport{TLSClientConfig: cert.Trust(), ForceAttemptHTTP2: http2}}
		// The second has no length, which sends HTTP/1.1 to net/http.
		for _, body := range []io.Reader{strings.NewReader(invalid), io.MultiReader(strings.NewReader(invalid))} {
			request, err := http.NewRequest(http.MethodPost, h.URL+"/v1/batch", body)
			require.NoError(t, err)
			require.Equal(t, http.StatusOK, statusOf(client, request))
		}
	}
	h.WaitFor("the memory", func() bool { return h.Metric("hotpath_ingest_in_flight_bytes") == 0 })
}
