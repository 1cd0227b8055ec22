package live_test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/live/livetest"
	"hotpath/internal/testbed"
)

func TestAParameterIsOnlyEverPartOfAFileNameOrAURL(t *testing.T) {
	t.Parallel()
	origin := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = fmt.Fprintf(w, "%q", r.RequestURI) }))
	t.Cleanup(origin.Close)
	h := testbed.NewHotpath(t, `live: {documents: [
  {name: "race-{id}", url: "file://races/{id}/now.json"}, {name: "{state}.{id}", url: "`+origin.URL+`/{state}?id={id}"}]}`)
	testbed.WriteFile(t, h.Command.Dir+"/races/7", "now.json", `[7]`)
	testbed.WriteFile(t, h.Command.Dir, "now.json", `"outside"`)
	h.Start()
	get := func(name string) testbed.Response { return testbed.Do(t, http.MethodGet, h.URL+"/v1/live/"+name, "") }

	assert.Equal(t, `[7]`, get("race-7").Body)
	assert.Equal(t, `"/OH?id=a-1.b"`, get("OH.a-1.b").Body)
	assert.Equal(t, `[7]`, livetest.Watch(t, http.DefaultClient, h.URL+"/v1/live/race-7/events").NextVersion())
	for _, name := range []string{"race-8", "race-8/events", "race-..", "race-%2e%2e", "race-7%2F..%2F..", "OH.1%26admin=1", "OH.1%23", "OH.%00"} {
		assert.Equal(t, http.StatusNotFound, get(name).Status, name)
	}
	assert.Equal(t, http.StatusMethodNotAllowed, get("race-7/refresh").Status)
	assert.Equal(t, http.StatusUnauthorized, testbed.Do(t, http.MethodPost, h.URL+"/v1/live/race-7/refresh", "").Status)
}

func TestBadPatternsAndSecretsAreAllExplained(t *testing.T) {
	t.Parallel()
	const mongo = `url: "mongodb://127.0.0.1/db", collection: c, find_one: `
	settings, wants := "live:\n  documents:\n", []string{}
	for i, c := range [][2]string{
		{`name: "a-{ID}", url: "file://{ID}"`, `name: "a-{ID}" must be like`},
		{`name: "b-{x}{y}", url: "file://{x}{y}"`, `name: "b-{x}{y}" needs something between`},
		{`name: "c-{x}-{x}", url: "file://{x}"`, `name: "c-{x}-{x}" has the same parameter twice`},
		{`name: "d-{id}", url: "file://{idd}.json"`, `url: must have {id} in it`},
		{`name: "d-{n}", url: "file://{n}.json"`, `name: "d-{n}" matches the same names`},
		{`name: "e-{id}", url: "http://{id}.localhost/a"`, `url: has a parameter where`},
		{`name: "f-{id}", url: "s3://{id}/{id}"`, `url: has a parameter where`},
		{`name: "g-{id}", url: "redis://127.0.0.1", key: race`, `key: must have {id} in it`},
		{`name: "h-{id}", url: "redis://127.0.0.1", key: "{id}", channel: "{id}"`, `channel: takes no parameter`},
		{`name: "i-{id}", ` + mongo + `'{"$where": "this.a == {id}"}'`, `find_one: has a parameter in or under "$where"`},
		{`name: "j-{id}", ` + mongo + `'{"a": {"$regex": "{id}"}}'`, `find_one: has a parameter in or under "$regex"`},
		{`name: "k-{id}", ` + mongo + `'{"{id}": 1}'`, `find_one: has a parameter in or under "{id}"`},
		{`name: "l-{id}", ` + mongo + `'{"a": 1.{id}}'`, `find_one: must be a JSON object with quoted keys and any parameters within strings`},
		{`name: m, url: "file://m", secret: ""`, `secret: is empty`},
		{`name: n, url: "file://n", secret: hush, cache_control: "max-age=5"`, `cache_control: "max-age=5" would let a shared cache`},
		{`name: o, url: "file://o", secret: hush, cache_control: "private, s-maxage=5"`, `cache_control:`},
		{`name: p, url: "file://p", idle_timeout: 1m`, `idle_timeout: is for a name with a parameter`},
		{`name: q, url: "file://q", secret: `, `secret:`},
		{`name: r, url: "file://r", secret: []`, `secret: is empty`},
		{`name: "s-{id}", url: "file://{id}", secret: [hush, ""]`, `secret: is empty`},
		{`name: s-free, url: "file://s"`, `name: "s-free" is public, but fits the private pattern "s-{id}"`},
		{`name: "s-{id}-free", url: "file://{id}"`, `name: "s-{id}-free" is public`},
		{`name: "{id}-paid", url: "file://{id}", secret: hush`, `name: "{id}-paid" and "s-{id}" are both private`},
		{`name: t, url: "file://t", jwks_url: "http://auth.example/keys"`, `jwks_url: must start with https://`},
		{`name: u, url: "file://u", jwks_url: ""`, `jwks_url: must look like`},
		{`name: v, url: "file://v", audience: live`, `audience: is for a private document`},
	} {
		settings += "    - {" + c[0] + "}\n"
		wants = append(wants, fmt.Sprintf("live.documents[%d].%s", i, c[1]))
	}
	status, output := testbed.NewHotpath(t, settings).CLI("check").Run(t)

	assert.NotZero(t, status)
	for _, want := range wants {
		assert.Contains(t, output, want)
	}
	assert.NotContains(t, output, "hush")
}

func TestCheckTriesEverySource(t *testing.T) {
	t.Parallel()
	good := `{name: good, url: "file://good.json"}, {name: "race-{id}", url: "file://{id}.json"}`
	h := testbed.NewHotpath(t, "live: {documents: ["+good+"]}")
	testbed.WriteFile(t, h.Command.Dir, "good.json", `{}`)
	testbed.WriteFile(t, h.Command.Dir, "half.json", `{`)
	assert.Contains(t, h.CLI("check", "--connect").Output(t), "race-{id}")

	h.Configure("live: {documents: [" + good + `, {name: half, url: "file://half.json"}, {name: absent, url: "file://absent.json"},
  {name: unranked, url: "file://good.json", version_field: v}, {name: "lost-{id}", url: "file://nowhere/{id}.json"},
  {name: "down-{id}", url: "redis://:hush@` + testbed.FreeAddress(t) + `", key: "{id}"}]}`)
	status, output := h.CLI("check", "--connect").Run(t)
	assert.NotZero(t, status)
	for _, want := range []string{"is not JSON", "there is no file", `has no field "v"`, "nowhere: no such file", "connection refused"} {
		assert.Contains(t, output, want)
	}
	assert.NotContains(t, output, "hush")
}

// echoServer sends back what it gets, from the line with the given text on.
func echoServer(t *testing.T, from, prefix string) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				defer conn.Close()
				for lines := bufio.NewScanner(conn); lines.Scan(); {
					if strings.Contains(lines.Text(), from) {
						_, _ = io.WriteString(conn, prefix+lines.Text()+"\r\n\r\n")
					}
				}
			}()
		}
	}()
	return listener.Addr().String()
}

func TestASourceThatEchoesOurRequestGivesAwayNoSecret(t *testing.T) {
	t.Parallel()
	h := testbed.StartHotpath(t, fmt.Sprintf(`live: {refresh_tokens: [editor], documents: [
  {name: line, url: "http://%[1]s/hush-in-path/a?token=hush-in-query"},
  {name: "race-{id}", url: "http://%[1]s/hush-in-path/{id}?token=hush-in-query é"},
  {name: header, url: "http://%[2]s/a", headers: {X-Key: hush-in-header}},
  {name: location, url: "http://%[3]s/a?token=hush-in-query"},
  {name: password, url: "redis://:hush-password@%[4]s", key: a}]}`,
		echoServer(t, "GET", ""), echoServer(t, "X-Key", ""), echoServer(t, "GET", "HTTP/1.1 302 Found\r\nLocation: ://"), echoServer(t, "hush", "")))

	for _, name := range []string{"line", "race-1", "header", "location", "password"} {
		reply := testbed.Do(t, http.MethodPost, h.URL+"/v1/live/"+name+"/refresh", "", "Authorization", "Bearer editor")
		assert.Equal(t, http.StatusBadGateway, reply.Status, name)
		assert.NotContains(t, reply.Body, "hush")
	}
	_, checked := h.CLI("check", "--connect").Run(t)
	seen := checked + testbed.Do(t, http.MethodGet, h.AdminURL+"/api/live", "").Body
	h.Stop()
	assert.NotContains(t, seen+h.Output(), "hush")
}
