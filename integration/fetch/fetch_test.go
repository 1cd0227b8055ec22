//go:build integration

package fetch_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/fetch"
	"hotpath/internal/platform/objstore/objstoretest"
	"hotpath/internal/platform/route"
	"hotpath/internal/testbed"
)

func TestFetchFromMinIO(t *testing.T) {
	minio := testbed.StartMinIO(t, "bucket")
	h := testbed.NewHotpath(t, strings.ReplaceAll(`
fetch:
  tokens: [token]
  stores:
    - {name: main, url: "s3://bucket/pre", endpoint: MINIO, timeout: 1m, max_object_size: 1MiB, cache: {ttl: 0s, stale_for: 1h}}
    - {name: plain, url: "s3://bucket/pre/", endpoint: MINIO, timeout: 1m, cache: {ttl: 1h}}
    - {name: stranger, url: "s3://bucket/pre", endpoint: MINIO, timeout: 1m, profile: stranger, forbidden_is_missing: true}
    - {name: nowhere, url: "s3://no-such-bucket", endpoint: MINIO, timeout: 1m}`, "MINIO", `"`+minio.URL+`"`))
	h.Command.Env = []string{"AWS_SHARED_CREDENTIALS_FILE=" + testbed.WriteFile(t, t.TempDir(), "credentials", "[stranger]\naws_access_key_id = stranger\naws_secret_access_key = x\n")}
	h.Start()
	get := func(t *testing.T, store string, keys ...string) []fetch.Result {
		response := testbed.Do(t, http.MethodPost, h.URL+"/v1/fetch/"+store, string(route.Marshal(fetch.Request{Keys: keys})), "Authorization", "Bearer token")
		require.Equal(t, http.StatusOK, response.Status, response.Body)
		var reply fetch.Reply
		require.NoError(t, json.Unmarshal([]byte(response.Body), &reply))
		require.Len(t, reply.Results, len(keys))
		return reply.Results
	}

	t.Run("each key gets its own object", func(t *testing.T) {
		for _, key := range objstoretest.AwkwardKeys {
			minio.Put("pre/"+key, []byte(key))
		}
		for i, result := range get(t, "main", objstoretest.AwkwardKeys...) {
			assert.Equal(t, objstoretest.AwkwardKeys[i], string(result.Bytes()), result.Error)
		}
	})
	t.Run("a packed object stays packed and says so", func(t *testing.T) {
		var packed bytes.Buffer
		packer := gzip.NewWriter(&packed)
		fmt.Fprint(packer, "<p>hello")
		require.NoError(t, packer.Close())
		minio.Put("pre/page", packed.Bytes(), "Content-Encoding", "gzip", "Content-Type", "text/html")
		result := get(t, "main", "page")[0]
		assert.Equal(t, fetch.Result{Key: "page", Status: "ok", BodyBase64: packed.Bytes(), ETag: result.ETag, ContentType: "text/html", ContentEncoding: "gzip"}, result)
	})
	t.Run("what cannot be read says why", func(t *testing.T) {
		minio.Put("outside", []byte("secret"))
		minio.Put("pre/large", make([]byte, 1<<20+1))
		for key, want := range map[string]fetch.Status{"absent": "missing", "large": "too_large", "../outside": "error", "%2e%2e/outside": "missing"} {
			assert.Equal(t, want, get(t, "main", key)[0].Status, key)
		}
		assert.Contains(t, get(t, "nowhere", "a")[0].Error, "NoSuchBucket")
		assert.Contains(t, get(t, "stranger", "page")[0].Error, "InvalidAccessKeyId")
	})
	t.Run("the documented callers work", func(t *testing.T) {
		objects := map[string]string{"é +.txt": "one\u2028two\n", "empty": "", "bytes": strings.Repeat("\xff", 200_000)}
		keys, want := []string{}, []string{}
		for key, body := range objects {
			minio.Put("pre/"+key, []byte(body))
			keys, want = append(keys, key), append(want, fmt.Sprint(key, " ", len(body)))
		}
		keys, want = append(keys, "absent", "page"), append(want, fmt.Sprint("page ", len("<p>hello")))
		get(t, "plain", keys...) // so that the callers' short deadline holds on a busy machine
		for tool, script := range map[string]string{"python3": "docs/fetch/caller.py", "node": "docs/fetch/caller.mjs"} {
			call := func(store string, keys ...string) (int, string) {
				return testbed.Command{
					Args: append([]string{testbed.Tool(t, tool), testbed.Path(script), store}, keys...),
					Env:  []string{"HOTPATH_URL=" + h.URL, "FETCH_TOKEN=token", "PYTHONUTF8=1", "no_proxy=127.0.0.1"},
				}.Run(t)
			}
			status, output := call("plain", keys...)
			assert.Zero(t, status, tool)
			assert.ElementsMatch(t, append(want, "absent: missing"), strings.Split(strings.TrimSpace(output), "\n"), tool)
			status, output = call("nowhere", "a")
			assert.Equal(t, 1, status, tool)
			assert.Regexp(t, `^a: (.*NoSuchBucket|timeout)`, output, tool)
		}
	})
	object := func(t *testing.T, path string, headers ...string) testbed.Response {
		return testbed.Do(t, http.MethodGet, h.URL+"/v1/fetch/"+path, "", append(headers, "Authorization", "Bearer token")...)
	}
	t.Run("a GET streams what is too large for a batch", func(t *testing.T) {
		video := strings.Repeat("0123456789", 300_000)
		minio.Put("pre/films/a b.mp4", []byte(video), "Content-Type", "video/mp4")
		const path = "main/films/a%20b.mp4"
		whole := object(t, path)
		require.True(t, whole.Body == video)
		assert.Equal(t, "video/mp4", whole.Header.Get("Content-Type"))
		part := object(t, path, "Range", "bytes=2000002-2000004", "If-Range", whole.Header.Get("ETag"))
		assert.Equal(t, "234", part.Body)
		assert.Equal(t, "bytes 2000002-2000004/3000000", part.Header.Get("Content-Range"))
		assert.True(t, object(t, path, "Range", "bytes=5-6", "If-Range", `"other"`).Body == video)
		assert.Equal(t, http.StatusNotModified, object(t, path, "If-Modified-Since", whole.Header.Get("Last-Modified")).Status)
		assert.Equal(t, http.StatusRequestedRangeNotSatisfiable, object(t, path, "Range", "bytes=3000000-").Status)
		assert.Equal(t, http.StatusBadGateway, object(t, "nowhere/a", "Range", "bytes=0-1").Status)
		for _, key := range objstoretest.AwkwardKeys {
			assert.Equal(t, key, object(t, "main/"+url.PathEscape(key)).Body)
		}
	})
	t.Run("an object's own Cache-Control is obeyed", func(t *testing.T) {
		for _, header := range []string{"no-store", "public, max-age=0"} {
			for _, body := range []string{"first", "second"} {
				minio.Put("pre/price", []byte(body), "Cache-Control", header)
				assert.Equal(t, body, string(get(t, "plain", "price")[0].Bytes()), header)
			}
		}
	})
	t.Run("keys that the store calls invalid do not count against it", func(t *testing.T) {
		for _, result := range get(t, "plain", "a//1", "a//2", "a//3", "a//4", "a//5") {
			assert.Equal(t, fetch.StatusError, result.Status)
		}
		assert.Equal(t, 5.0, h.Metric(`hotpath_fetch_keys_total{status="invalid",store="plain"`))
		assert.Zero(t, h.Metric(`hotpath_fetch_down{store="plain`))
	})
	t.Run("health follows the last evidence", func(t *testing.T) {
		for _, store := range []string{"stranger", "nowhere"} {
			get(t, store, "1", "2", "3", "4", "5")
			assert.Equal(t, 1.0, h.Metric(`hotpath_fetch_down{store="`+store))
		}
		assert.Zero(t, h.Metric(`hotpath_fetch_down{store="main`))
		_, report := h.CLI("check", "--connect").Run(t)
		assert.Regexp(t, `(?s)store main \S+ ok.*store stranger .*InvalidAccessKeyId.*store nowhere .*NoSuchBucket`, report)
	})
	t.Run("a copy is revalidated, stands in during an outage, and is replaced after it", func(t *testing.T) {
		minio.Put("pre/news", []byte("old"))
		assert.False(t, get(t, "main", "news")[0].Cached)
		assert.True(t, get(t, "main", "news")[0].Cached)
		assert.Positive(t, h.Metric("hotpath_fetch_revalidations_total"))

		minio.Kill()
		during := get(t, "main", "news", "never-read")
		assert.Equal(t, "old", string(during[0].Bytes()))
		assert.True(t, during[0].Stale)
		assert.Contains(t, during[1].Error, "connection refused")

		get(t, "main", "1", "2", "3", "4", "5")
		require.Equal(t, 1.0, h.Metric(`hotpath_fetch_down{store="main`))

		minio.Start()
		h.WaitFor("a probe to find the store mended", func() bool { return h.Metric(`hotpath_fetch_down{store="main`) == 0 })
		assert.Equal(t, 2.0, h.Metric("hotpath_fetch_down"), "the other two have had no reads since, and are still down")
		minio.Put("pre/news", []byte("new"))
		after := get(t, "main", "news")[0]
		assert.Equal(t, "new", string(after.Bytes()))
		assert.False(t, after.Stale)
	})
}
