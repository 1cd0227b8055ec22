//go:build integration

package carve

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"hotpath/internal/testbed"
)

func TestTheTutorialKeepsSessionsAndCSRFProtection(t *testing.T) {
	blocks := regexp.MustCompile("(?s)```js\n(.*?)```.*?```yaml\n(.*?)```").FindStringSubmatch(read(t, "docs/carve-tutorial.md"))
	require.NotNil(t, blocks)
	monolith, front := testbed.FreeAddress(t), testbed.FreeAddress(t)
	testbed.Command{
		Args: []string{testbed.Tool(t, "node"), testbed.WriteFile(t, t.TempDir(), "app.cjs", blocks[1])},
		Env:  []string{"NODE_PATH=" + testbed.Path("node_modules"), "SESSION_SECRET=secret", "PORT=" + testbed.Port(monolith)},
	}.Serve(t, monolith)
	candidate := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("X-Side", "candidate")
		fmt.Fprintf(w, `{"user":%q,"items":%q}`, r.Header.Get("X-User"), r.PostFormValue("items"))
	}))
	defer candidate.Close()

	settings := "access_log: true\n" + strings.NewReplacer("127.0.0.1:8000", front, "127.0.0.1:3000", monolith, "http://127.0.0.1:8081", candidate.URL).Replace(blocks[2])
	h := testbed.StartHotpath(t, settings)
	change := func(old, replacement string) {
		h.Configure(strings.Replace(settings, old, replacement, 1))
		h.CLI("reload").Output(t)
	}
	login := testbed.Do(t, http.MethodGet, "http://"+front+"/login", "")
	cookie, _, _ := strings.Cut(login.Header.Get("Set-Cookie"), ";")
	quote := func(form string) testbed.Response {
		return testbed.Do(t, http.MethodPost, "http://"+front+"/quote", form, "Cookie", cookie, "Content-Type", "application/x-www-form-urlencoded")
	}
	compared := func() (status int, report string) {
		require.Equal(t, http.StatusOK, quote("items=3&_csrf="+login.Body).Status)
		h.WaitFor("the copy to end", func() bool {
			return gjson.Get(testbed.Do(t, http.MethodGet, h.AdminURL+"/api/carve", "").Body, "routes.0.copies.in_flight").Int() == 0
		})
		return h.CLI("diff", "--min-match", "100").Run(t)
	}

	assert.NotContains(t, h.CLI("check").Output(t), "warning")
	status, report := compared()
	assert.Zero(t, status, report)

	change("auth_reply_headers", "# auth_reply_headers")
	status, report = compared()
	assert.Equal(t, 1, status)
	assert.Contains(t, report, "header.Cache-Control differed")
	assert.Contains(t, report, "header.Content-Security-Policy differed")

	change("auth_request", "# auth_request")
	assert.Contains(t, h.CLI("check").Output(t), "set auth_request: full")

	change("shadow: 100", "percent: 100")
	assert.Equal(t, http.StatusForbidden, quote("items=3").Status)
	assert.Equal(t, http.StatusForbidden, quote("items=3&_csrf=wrong").Status)
	good := quote("items=3&_csrf=" + login.Body)
	assert.JSONEq(t, `{"user":"demo","items":"3"}`, good.Body)
	assert.Equal(t, "candidate", good.Header.Get("X-Side"))
	assert.Equal(t, "private, no-store", good.Header.Get("Cache-Control"))
	assert.Contains(t, good.Header.Get("Set-Cookie"), cookie)

	h.Stop()
	for _, line := range []string{`path=/login .* answered_by=monolith`, `status=403 .* answered_by=denied`, `status=200 .* answered_by=candidate`} {
		assert.Regexp(t, line, h.Output())
	}
}
