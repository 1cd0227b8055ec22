package ingest_test

import (
	"bytes"
	"log/slog"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/events/ingest"
	"hotpath/internal/platform/config"
	"hotpath/internal/platform/disk/disktest"
	"hotpath/internal/platform/reload"
	"hotpath/internal/testbed"
)

func TestSettingsPointTheSDKAtTheHostItAsked(t *testing.T) {
	n := start(t, disktest.New(), withSources)
	assert.JSONEq(t, `{"integrations":{"Segment.io":{"apiKey":"ios-key","apiHost":"events.example/v1","protocol":"https"}},
		"consentSettings":{"allCategories":[],"hasUnmappedDestinations":false},
		"metrics":{"host":"events.example/v1","sampleRate":0}}`, string(n.post("/v1/projects/ios-key/settings/", "").Body))
	assert.Equal(t, "401 unknown_write_key", code(n.post("/v1/projects/wrong/settings", "")))
	assert.Equal(t, "404 not_found", code(n.post("/v1/projects/ios-key", "")))
}

func TestTheSDKsFilesAreCompressedAndCached(t *testing.T) {
	const script, bundle = "/analytics.js/v1/test-key/analytics.min.js", "/analytics-next/bundles/a.bundle.1.js"
	var log bytes.Buffer
	n := start(t, disktest.New(), withSources, func(o *ingest.Options) { o.Log = slog.New(slog.NewTextHandler(&log, nil)) })
	for _, path := range []string{script, bundle} {
		reply := n.post(path, "")
		assert.Equal(t, "404 not_found", code(reply))
		assert.Contains(t, string(reply.Body), "set ingest.browser_sdk")
	}
	assert.Equal(t, 1, strings.Count(log.String(), "set ingest.browser_sdk"))

	dir := t.TempDir()
	for _, name := range []string{"standalone.js", "a.bundle.1.js", "index.js"} {
		testbed.WriteFile(t, dir, "sdk/dist/umd/"+name, name+"\n")
	}
	n.reload(t, dir, "{sources: [{name: web, write_key: test-key}], browser_sdk: sdk}")

	plain := n.post(script, "", "Accept-Encoding", "gzip;q=0")
	assert.Equal(t, "standalone.js\n", string(plain.Body))
	assert.Equal(t, "public, max-age=120", header(plain, "Cache-Control"))
	assert.Equal(t, http.StatusNotModified, n.post(script, "", "If-None-Match", header(plain, "ETag")).Status)

	packed := n.post(bundle, "", "Accept-Encoding", "br, gzip", "If-None-Match", header(plain, "ETag"))
	assert.Equal(t, []string{"a.bundle.1.js"}, testbed.GzipLines(t, packed.Body))
	assert.Equal(t, "gzip", header(packed, "Content-Encoding"))
	assert.Contains(t, header(packed, "Cache-Control"), "immutable")

	assert.Equal(t, "401 unknown_write_key", code(n.post("/analytics.js/v1/wrong/analytics.min.js", "")))
	for _, path := range []string{"/analytics.js/v1/test-key/other.js", "/analytics-next/bundles/index.js", "/analytics-next/bundles/../a.bundle.1.js"} {
		assert.Equal(t, "404 not_found", code(n.post(path, "")), path)
	}
}

// reload applies the YAML of an ingest group, whose file names are relative to dir.
func (n *node) reload(t *testing.T, dir, settings string) {
	doc, next := config.New("test", dir, os.LookupEnv), new(ingest.Config)
	require.NoError(t, doc.Decode([]byte(settings), next))
	next.Check(doc.Root())
	require.NoError(t, doc.Err())
	var change reload.Change
	require.NoError(t, n.Prepare(&change, next))
	change.Commit()
}
