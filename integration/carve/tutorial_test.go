//go:build integration

package carve

import (
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"hotpath/internal/testbed"
)

// A reader follows docs/carve-tutorial.md in a folder of their own, and on ports of their own.
type reader struct {
	*testing.T
	page string
	*testbed.Hotpath
	monolith, front string
}

func newReader(t *testing.T) *reader {
	r := &reader{T: t, Hotpath: testbed.NewHotpathOf(t, "./pricing", ""), monolith: testbed.FreeAddress(t), front: testbed.FreeAddress(t)}
	r.page = strings.NewReplacer(
		"127.0.0.1:3000", r.monolith, "127.0.0.1:8000", r.front, "localhost:8000", r.front, "localhost:8080", r.Address, "/path/to/hotpath", testbed.Path("."),
	).Replace(read(t, "docs/carve-tutorial.md"))
	return r
}

// block returns the first block of code that has the text.
func (r *reader) block(text string) string {
	for _, match := range regexp.MustCompile("(?s)```\\w+\n(.*?)```").FindAllStringSubmatch(r.page, -1) {
		if strings.Contains(match[1], text) {
			return match[1]
		}
	}
	r.Fatalf("no block has %q", text)
	return ""
}

func (r *reader) write(name, text string) string {
	return testbed.WriteFile(r.T, r.Command.Dir, name, text)
}

func (r *reader) shell(script string) string {
	path := "PATH=" + filepath.Dir(testbed.Tool(r.T, "buf")) + ":" + os.Getenv("PATH")
	return testbed.Command{Args: []string{"bash", "-ec", script}, Dir: r.Command.Dir, Env: []string{path}, Patience: testbed.BuildPatience}.Output(r.T)
}

func (r *reader) awaitCopies() {
	r.WaitFor("the copies to end", func() bool {
		return gjson.Get(testbed.Do(r.T, http.MethodGet, r.AdminURL+"/api/carve", "").Body, "routes.0.copies.in_flight").Int() == 0
	})
}

func TestTheTutorial(t *testing.T) {
	r := newReader(t)
	testbed.Command{
		Args: []string{testbed.Tool(t, "node"), r.write("app.cjs", r.block("require('express')"))},
		Env:  []string{"NODE_PATH=" + testbed.Path("node_modules"), "SESSION_SECRET=secret", "PORT=" + testbed.Port(r.monolith)},
	}.Serve(t, r.monolith)

	t.Log("from a .proto file to a running service")
	r.write("rpc/pricing.proto", r.block("service Pricing"))
	r.write("buf.gen.yaml", r.block("plugins:"))
	r.write("main.go", r.block("package main"))
	r.shell(r.block("go mod init"))
	r.Start()
	assert.JSONEq(t, `{"cents":2997}`, r.shell(r.block("/twirp/pricing.Pricing/Quote -H")))
	r.Stop()

	t.Log("the shadow finds the mistake, and no user sees it")
	settings := "access_log: true\n" + r.block("routes:")
	r.Configure(settings)
	assert.NotContains(t, r.CLI("check").Output(t), "warning")
	r.Start()
	asLoggedIn := func(commands string) string { return r.shell(r.block("/login)") + commands) }
	quotes := r.block("quote 12")
	assert.Equal(t, `{"cents":2997}{"cents":10190}`, asLoggedIn(quotes))
	r.awaitCopies()
	assert.Contains(t, r.CLI("diff").Output(t), r.block("$.cents differed"))

	t.Log("mended, it passes")
	r.Stop()
	mend := regexp.MustCompile("to `(cents = .*?)`").FindStringSubmatch(r.page)
	require.NotNil(t, mend)
	r.write("main.go", regexp.MustCompile(`cents = .*`).ReplaceAllString(r.block("package main"), mend[1]))
	r.shell("go build")
	r.Start()
	asLoggedIn(r.block("seq 100"))
	r.awaitCopies()
	assert.Contains(t, r.shell(r.block("--min-match 100")), "100% of 100")

	t.Log("what the auth settings are for")
	change := func(old, replacement string) (status int, output string) {
		r.Configure(strings.Replace(settings, old, replacement, 1))
		return r.CLI("reload").Run(t)
	}
	change("auth_reply_headers", "# auth_reply_headers")
	asLoggedIn(quotes)
	r.awaitCopies()
	assert.Contains(t, r.CLI("diff").Output(t), "header.Cache-Control differed")
	status, output := change("auth_request", "# auth_request")
	assert.Equal(t, 1, status)
	assert.Contains(t, output, "auth_request: is required")

	t.Log("rolled out, it keeps sessions and CSRF protection")
	change("percent: 0", "percent: 100")
	login := testbed.Do(t, http.MethodGet, "http://"+r.front+"/login", "")
	cookie, _, _ := strings.Cut(login.Header.Get("Set-Cookie"), ";")
	quote := func(token string) testbed.Response {
		return testbed.Do(t, http.MethodPost, "http://"+r.front+"/quote", `{"seats":12}`, "Cookie", cookie, "Content-Type", "application/json", "X-CSRF-Token", token)
	}
	assert.Equal(t, http.StatusForbidden, quote("").Status)
	good := quote(login.Body)
	assert.JSONEq(t, `{"cents":10190}`, good.Body)
	assert.Equal(t, "private, no-store", good.Header.Get("Cache-Control"))
	assert.Contains(t, good.Header.Get("Set-Cookie"), cookie)
	r.Stop()
	for _, line := range []string{`path=/login .* answered_by=monolith`, `status=403 .* answered_by=denied`, `status=200 .* answered_by=candidate`} {
		assert.Regexp(t, line, r.Hotpath.Output())
	}
}
