// Package privacy follows a user's values through the real binary, and looks for them everywhere.
package privacy

import (
	"bytes"
	"compress/gzip"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"hotpath/internal/events/sink/archive"
	"hotpath/internal/testbed"
)

func hashOf(key, text string) string {
	mac := hmac.New(sha256.New, []byte(key))
	mac.Write([]byte(text))
	return fmt.Sprintf("%x", mac.Sum(nil))
}

// unpackedFiles returns the text of every file below dir, by its path, with archives unpacked.
func unpackedFiles(t *testing.T, dir string) map[string]string {
	files := map[string]string{}
	require.NoError(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(path)
		files[path] = string(content)
		if format := archive.FormatOf(path); format != nil {
			for line, err := range format.Lines(bytes.NewReader(content), int64(len(content))) {
				require.NoError(t, err)
				files[path] += "\n" + string(line)
			}
		}
		return err
	}))
	return files
}

func linesByID(lines []string) map[string]gjson.Result {
	byID := map[string]gjson.Result{}
	for _, line := range lines {
		byID[gjson.Get(line, "messageId").Str] = gjson.Parse(line)
	}
	return byID
}

const ruleSettings = `
access_log: true
log_level: debug
trusted_proxies: [127.0.0.1]
ingest:
  privacy: {drop: [$..password], hash: [$..email], hash_key: k, ip: mask}
  sources:
    - {name: web, write_key: test-key}
    - {name: clinic, write_keys: [clinic-key, rotated-key], privacy: {drop: [$.properties.diagnosis], hash: [userId]}}
  sinks:
    - {name: archive, url: "file://data/events"}
    - {name: parquet, url: "file://data/parquet", format: parquet}
    - {name: partner, url: "file://data/partner", privacy: {drop: [$.properties.plan], hash: [$..email, anonymousId], ip: drop}}
`

func TestAHiddenValueIsOnNoDiskAndInNoLogPageOrTail(t *testing.T) {
	const marker, ip = "PLANTED", "198.51.100.77"
	h := testbed.StartHotpath(t, ruleSettings)
	tail := h.CLI("tail").Start(t)
	tail.WaitFor("tail to connect", func() bool { return strings.Contains(tail.Output(), "following events") })
	request := func(status int, method, path, body string, headers ...string) {
		t.Helper()
		reply := testbed.Do(t, method, h.URL+path, body, append(headers, "X-Forwarded-For", ip, "Origin", "https://app.example")...)
		require.Equal(t, status, reply.Status, reply.Body)
	}
	post := func(status int, path, body string, headers ...string) {
		t.Helper()
		request(status, http.MethodPost, path, body, headers...)
	}
	const web, secrets = "?writeKey=test-key", `"email":" PLANTED@Example.com","password":"PLANTED"`

	post(200, "/v1/track"+web, `{"messageId":"one","anonymousId":"aB","event":"E","properties":{"plan":"pro",`+secrets+`}}`)
	post(200, "/v1/identify"+web, `{ "messageId":"escaped", "userId":"u", "traits": {"\u0065mail":"PLANTED@example.com", "pass\u0077ord":1, "password":"PLANTED"} }`)
	post(200, "/v1/batch"+web, `{"context":{"traits":{`+secrets+`}},"batch":[{"messageId":"shared","type":"page","userId":"u"},{"type":"track","properties":{`+secrets+`}}]}`)
	var zipped bytes.Buffer
	packer := gzip.NewWriter(&zipped)
	fmt.Fprint(packer, `{"messageId":"zipped","userId":"u","event":"E","properties":{"list":[{`+secrets+`}]}}`)
	require.NoError(t, packer.Close())
	post(200, "/v1/track"+web, zipped.String(), "Content-Encoding", "gzip")
	post(200, "/v1/batch", `{"batch":[{"writeKey":"test-key","messageId":"first","type":"page","userId":"u"},`+
		`{"writeKey":"rotated-key","messageId":"clinic","type":"page","userId":"PLANTED","properties":{"diagnosis":"PLANTED"}},`+
		`{"writeKey":"rotated-key","type":"track","properties":{"diagnosis":"PLANTED"}}]}`)
	request(200, http.MethodGet, "/v1/pixel/track"+web+"&messageId=pixel&userId=u&event=E&properties.email=PLANTED@example.com", "")
	data := base64.StdEncoding.EncodeToString([]byte(`{"messageId":"data","userId":"u","event":"E","properties":{` + secrets + `}}`))
	request(200, http.MethodGet, "/v1/pixel/track"+web+"&data="+url.QueryEscape(data), "")

	broken := `{"userId":"u","traits":{` + secrets
	post(400, "/v1/identify"+web, broken)
	post(400, "/v1/track"+web, `{"batch":[{"traits":{`+secrets+`}}]}`)
	post(400, "/v1/track"+web, zipped.String())
	request(400, http.MethodGet, "/v1/pixel/track"+web+"&properties.email=PLANTED&bad=%zz", "")

	tail.WaitFor("the last rejection", func() bool { return strings.Contains(tail.Output(), "malformed") })
	seen := map[string]string{"tail": tail.Output()}
	for _, path := range []string{"/api/ingest/recent", "/api/ingest", "/api/sinks", "/metrics"} {
		seen[path] = testbed.Do(t, http.MethodGet, h.AdminURL+path, "").Body
	}
	require.Zero(t, h.Stop())

	history := testbed.WriteFile(t, t.TempDir(), "old.jsonl",
		`{"messageId":"imported","type":"identify","userId":"u","timestamp":"2021-06-01T10:00:00Z","context":{"ip":"`+ip+`"},"traits":{`+secrets+`}}`)
	h.CLI("import", "--sink", "archive", "--source", "web", history).Output(t)
	h.CLI("import", "--sink", "partner", "data/events").Output(t)

	seen["log"] = h.Output()
	data = filepath.Join(h.Command.Dir, "data")
	maps.Copy(seen, unpackedFiles(t, data))
	for where, text := range seen {
		assert.NotContains(t, strings.ToUpper(text), marker, where)
		assert.NotContains(t, text, ip, where)
	}
	assert.Contains(t, seen["log"], "client=198.51.100.0")
	assert.Contains(t, seen["/api/ingest/recent"], fmt.Sprintf(`"withheld_bytes":%d`, len(broken)))

	email := hashOf("k", "planted@example.com")
	archived, partner := linesByID(h.Archived()), linesByID(testbed.ArchiveLines(t, filepath.Join(data, "partner")))
	for id, path := range map[string]string{
		"one": "properties.email", "escaped": "traits.email", "shared": "context.traits.email", "zipped": "properties.list.0.email",
		"pixel": "properties.email", "data": "properties.email", "imported": "traits.email",
	} {
		assert.Equal(t, email, archived[id].Get(path).Str, id)
		assert.Equal(t, email, partner[id].Get(path).Str, "%s must be hashed once", id)
		assert.Equal(t, "198.51.100.0", archived[id].Get("context.ip").Str, id)
		assert.False(t, partner[id].Get("context.ip").Exists(), id)
	}
	assert.Equal(t, []string{"u", hashOf("k", marker)}, []string{archived["first"].Get("userId").Str, archived["clinic"].Get("userId").Str})
	assert.Equal(t, `["aB","pro"]`, archived["one"].Get("[anonymousId,properties.plan]").Raw)
	assert.Equal(t, `["`+hashOf("k", "aB")+`"]`, partner["one"].Get("[anonymousId,properties.plan]").Raw)
}

func TestRulesAreReloaded(t *testing.T) {
	h := testbed.StartHotpath(t, "")
	event := func(id string) string { return `{"type":"page","userId":"u","messageId":"` + id + `","a":1,"b":2}` }
	h.Send(event("before"))
	h.Configure(`ingest: {privacy: {drop: [a]}, sinks: [{name: archive, url: "file://data/events", privacy: {drop: [b]}}]}`)
	assert.Contains(t, h.CLI("reload").Output(t), "changed ingest.privacy.drop")
	h.Send(event("after"))
	h.Stop()
	archived := linesByID(h.Archived())
	assert.Equal(t, "1", archived["before"].Get("a").Raw)
	assert.Equal(t, `["u"]`, archived["after"].Get("[userId,a,b]").Raw)
}

func TestEventsGoOnlyWhereTheirUserHasConsented(t *testing.T) {
	const sinks = `
  sources: [{name: web, write_key: test-key}, {name: app, write_key: app-key}]
  sinks:
    - {name: ads, url: "file://ads", filter: {consent: [Advertising, Analytics], sources: [web]}}
    - {name: stats, url: "file://stats", filter: {consent: [Analytics], assume_consent: true}}
    - {name: billing, url: "file://billing", filter: {sources: [app]}}`
	h := testbed.StartHotpath(t, "ingest:"+sinks)
	for id, choices := range map[string]string{
		"all": `{"Advertising":true,"Analytics":true}`, "some": `{"Advertising":false,"Analytics":true}`, "none": `{"Advertising":false,"Analytics":false}`,
		"others": `{"Functional":true}`, "text": `{"Advertising":"false","Analytics":"false"}`, "silent": "null",
	} {
		h.Send(`{"type":"page","userId":"u","messageId":"` + id + `","context":{"consent":{"categoryPreferences":` + choices + `}}}`)
	}
	h.Send(testbed.Track("u", "bare"))
	for key, want := range map[string]string{
		"test-key": `{"allCategories":["Advertising","Analytics"],"hasUnmappedDestinations":false}`,
		"app-key":  `{"allCategories":["Analytics"],"hasUnmappedDestinations":true}`,
	} {
		assert.Equal(t, want, gjson.Get(testbed.Do(t, http.MethodGet, h.URL+"/v1/projects/"+key+"/settings", "").Body, "consentSettings").Raw)
	}
	h.Stop()
	for sink, want := range map[string][]string{"ads": {"all"}, "stats": {"all", "some", "silent", "bare"}} {
		assert.ElementsMatch(t, want, testbed.MessageIDs(testbed.ArchiveLines(t, filepath.Join(h.Command.Dir, sink))), sink)
	}

	h.Configure("ingest:\n  privacy: {drop: [$..consent]}" + sinks)
	status, output := h.CLI("check").Run(t)
	assert.Equal(t, 1, status)
	assert.Contains(t, output, "a privacy rule hides context.consent")
}

func TestSendersAreLimitedByRateAndOrigin(t *testing.T) {
	h := testbed.StartHotpath(t, `
trusted_proxies: [127.0.0.1]
ingest:
  rate_limit_per_address: 0.002
  sources:
    - {name: web, write_key: test-key, origins: ["https://*.example.com"]}
    - {name: app, write_key: app-key, rate_limit: 0.001}`)
	send := func(id, key, ip, origin string) testbed.Response {
		body := strings.Replace(testbed.Batch(testbed.Track("u", id), testbed.Track("u", id+"-2")), "test-key", key, 1)
		return testbed.Do(t, http.MethodPost, h.URL+"/v1/batch", body, "X-Forwarded-For", ip, "Origin", origin)
	}
	assert.Equal(t, 403, send("foreign", "test-key", "192.0.2.1", "https://example.com.evil.example").Status)
	assert.Equal(t, 200, send("page", "test-key", "192.0.2.1", "https://shop.example.com").Status)
	again := send("again", "test-key", "192.0.2.1", "https://shop.example.com")
	assert.Equal(t, 429, again.Status)
	assert.Regexp(t, `^(9\d\d|1000)$`, again.Header.Get("Retry-After"))
	assert.Equal(t, 200, send("phone", "app-key", "192.0.2.2", "").Status)
	assert.Equal(t, 429, send("crowd", "app-key", "192.0.2.3", "").Status)
	assert.Equal(t, 200, send("server", "test-key", "192.0.2.3", "").Status, "a refused request must cost its address nothing")

	for _, series := range []string{`origin_not_allowed",source="web`, `address_rate_limit",source="web`, `rate_limit",source="app`} {
		assert.Equal(t, 1.0, h.Metric(`hotpath_ingest_refused_total{reason="`+series), series)
	}
	assert.Equal(t, 403, testbed.Do(t, http.MethodPost, h.URL+"/v1/track?writeKey=test-key", "{", "Origin", "https://evil.example").Status)
	assert.Equal(t, 429, testbed.Do(t, http.MethodPost, h.URL+"/v1/track?writeKey=app-key", "{").Status)
	assert.NoDirExists(t, filepath.Join(h.Command.Dir, "data", "rejected"), "a broken body is limited like any other")
	h.Stop()
	assert.Equal(t, []string{"page", "page-2", "phone", "phone-2", "server", "server-2"}, testbed.MessageIDs(h.Archived()))
}
