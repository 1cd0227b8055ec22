package web_test

import (
	"compress/gzip"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/live"
	"hotpath/internal/live/source/web"
	"hotpath/internal/platform/config"
)

func read(t *testing.T, handler http.HandlerFunc) (string, error) {
	server := httptest.NewServer(handler)
	defer server.Close()
	settings := web.Config{Headers: map[string]config.Secret{"host": "app.example"}}
	source, err := settings.Open(t.Context(), live.OpenOptions{URL: config.URL(server.URL + "/{page}"), Clients: new(live.Clients)})
	require.NoError(t, err)
	defer source.Close()
	body, err := source.Reader(live.Parameters{"page": "first"}).Read(t.Context(), 100)
	return string(body), err
}

func TestAnErrorPageIsNoDocumentEvenIfItIsJSON(t *testing.T) {
	_, err := read(t, func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, `{"error":1}`, http.StatusInternalServerError)
	})
	assert.EqualError(t, err, "the source answered 500 Internal Server Error")
}

func TestABodyThatIsCutShortIsNoDocumentEvenIfItIsJSON(t *testing.T) {
	_, err := read(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", "3")
		_, _ = io.WriteString(w, "12")
	})
	assert.ErrorIs(t, err, io.ErrUnexpectedEOF)
}

func TestTheLimitAppliesAfterDecompression(t *testing.T) {
	body, err := read(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Encoding", "gzip")
		zipped := gzip.NewWriter(w)
		_, _ = io.WriteString(zipped, strings.Repeat("1", 1<<20))
		_ = zipped.Close()
	})
	require.NoError(t, err)
	assert.Equal(t, strings.Repeat("1", 101), body)
}

func TestRedirectsAreFollowedOnlyWithinTheOrigin(t *testing.T) {
	redirectTo := func(location string) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/first" {
				http.Redirect(w, r, location, http.StatusFound)
			} else {
				_, _ = io.WriteString(w, r.Host)
			}
		}
	}
	host, err := read(t, redirectTo("/second"))
	require.NoError(t, err)
	assert.Equal(t, "app.example", host)

	_, err = read(t, redirectTo("/first"))
	assert.ErrorContains(t, err, "more than 5 times")

	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the other server was asked") }))
	defer other.Close()
	_, err = read(t, redirectTo(other.URL+"/?key=hush"))
	assert.EqualError(t, err, "the source redirects to "+other.URL+"; if that is right, put it in url")
}
