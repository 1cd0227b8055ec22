//go:build integration

package privacy

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"fmt"
	"net/http"
	"path"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"hotpath/internal/events/ingest"
	"hotpath/internal/testbed"
)

// sendByEveryRoute gives the user an event for each route and each way of packing one, and returns how
// many were stored. Each way also gets a request that is rejected.
func sendByEveryRoute(t *testing.T, h *testbed.Hotpath, user string) (stored int) {
	call := func(status int, method, target, body string, headers ...string) {
		t.Helper()
		reply := testbed.Do(t, method, h.URL+target, body, headers...)
		require.Equal(t, status, reply.Status, "%s: %s", target, reply.Body)
	}
	next := func(members string) string {
		stored++
		return fmt.Sprintf(`{%s"messageId":"%s-route-%d","userId":%[2]q,"event":"Paid","groupId":"g","properties":{"of":%[2]q}}`, members, user, stored)
	}
	const key, page = "?writeKey=test-key", `"type":"page",`
	for _, r := range ingest.Outline() {
		switch r.Name {
		case "ingest_event":
			call(200, http.MethodPost, r.Path+key, next(""))
		case "ingest_batch":
			call(200, http.MethodPost, r.Path, testbed.Batch(next(page), `{"userId":"`+user+`"}`))
		case "ingest_pixel":
			data := base64.RawURLEncoding.EncodeToString([]byte(next("")))
			call(200, http.MethodGet, r.Path+key+"&data="+data, "")
			call(400, http.MethodGet, r.Path+key+"&data="+data+"*", "")
			stored++
			call(200, http.MethodGet, fmt.Sprintf("%s%s&event=Paid&userId=%s&messageId=%[3]s-%s", r.Path, key, user, path.Base(r.Path)), "")
		}
	}

	var zipped bytes.Buffer
	packer := gzip.NewWriter(&zipped)
	fmt.Fprint(packer, next(page))
	require.NoError(t, packer.Close())
	call(200, http.MethodPost, "/v1/page"+key, zipped.String(), "Content-Encoding", "gzip")
	call(400, http.MethodPost, "/v1/page"+key, zipped.String())

	escaped := strings.Replace(next(page), `"userId":"`+user[:1], fmt.Sprintf(`"user\u0049d":"\u%04x`, user[0]), 1)
	call(200, http.MethodPost, "/v1/page"+key, escaped)
	call(400, http.MethodPost, "/v1/page"+key, escaped[:len(escaped)-1])

	h.CLI("send", testbed.WriteFile(t, t.TempDir(), "events.jsonl", next(page))).Output(t)
	return stored
}
