package carve

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// csrfGuarded is a monolith that wants a token in the form of a POST, renews the session with each
// reply, and sets the usual protections.
func csrfGuarded(w http.ResponseWriter, r *http.Request) {
	if r.Method == http.MethodPost && r.PostFormValue("token") != "good" {
		http.Error(w, "no token", http.StatusForbidden)
		return
	}
	w.Header().Set("Set-Cookie", "sid=renewed; HttpOnly")
	w.Header().Set("Cache-Control", "private, no-store")
	w.Header().Set("X-Internal", "not for users")
	w.Header().Set("X-Side", "monolith")
	fmt.Fprint(w, r.PostForm.Encode())
}

func echoes(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	w.Header().Set("Set-Cookie", "own=1")
	w.Header().Set("Cache-Control", "public")
	_, _ = w.Write(body)
}

var form = []string{"Content-Type", "application/x-www-form-urlencoded"}

const fullCheck = `match: /pay, auth: /auth, auth_request: full, max_body: 100, `

func TestAFullCheckSeesTheMethodAndTheBody(t *testing.T) {
	forEachCandidate(t, func(t *testing.T, to string) {
		r := start(t, csrfGuarded, echoes, oneRoute(fullCheck+"percent: 100, auth_reply_headers: [cache-control], "+to))
		for _, body := range []string{"", "token=bad", "token=bad&" + strings.Repeat("x", 200)} {
			assert.Equal(t, http.StatusForbidden, r.do(http.MethodPost, "/pay", body, form...).Status)
		}
		// A body that is too large to check, here of unknown length, is the monolith's to answer.
		large := "token=good&x=" + strings.Repeat("x", 200)
		status, _ := r.dial().ask(fmt.Sprintf("POST /pay HTTP/1.1\r\nHost: h\r\n%s: %s\r\nTransfer-Encoding: chunked\r\n\r\n%x\r\n%s\r\n0\r\n\r\n", form[0], form[1], len(large), large))
		assert.Equal(t, http.StatusOK, status)
		require.Zero(t, r.candidate.hits.Load())

		passed := r.do(http.MethodPost, "/pay", "token=good", form...)
		assert.Equal(t, "token=good", passed.Body)
		assert.Equal(t, []string{"sid=renewed; HttpOnly", "own=1"}, passed.Header["Set-Cookie"])
		assert.Equal(t, []string{"private, no-store"}, passed.Header["Cache-Control"])
		assert.NotContains(t, passed.Header, "X-Internal")
		assert.Equal(t, Requests{Monolith: 2, Candidate: 1, Denied: 2}, r.settled().Requests)
	})
}

func TestKeepingABodyForTheCheckDoesNotLetItBeSentTwice(t *testing.T) {
	r := start(t, csrfGuarded, dropsConnection, oneRoute(fullCheck+`percent: 100, to: "$CANDIDATE"`))
	failed := r.do(http.MethodPost, "/pay", "token=good", form...)
	assert.Equal(t, http.StatusBadGateway, failed.Status)
	assert.Equal(t, "sid=renewed; HttpOnly", failed.Header.Get("Set-Cookie"), "the user must not lose the new session")
	assert.EqualValues(t, 1, r.candidate.hits.Load())
	assert.EqualValues(t, 1, r.monolith.hits.Load())
}

func TestAShadowComparesWhatTheUserWouldGet(t *testing.T) {
	const shadow = fullCheck + "shadow: 100, repeatable: true, to: /"
	r := start(t, csrfGuarded, echoes, oneRoute(shadow))
	r.do(http.MethodPost, "/pay", "token=good", form...)
	paths := r.settled().Paths
	require.Len(t, paths, 1)
	assert.Equal(t, Difference{"header.Cache-Control", "private, no-store", "public"}, paths[0].Difference)

	r.Reload(r.settings(oneRoute(shadow + ", auth_reply_headers: [Cache-Control]")))
	r.do(http.MethodPost, "/pay", "token=good", form...)
	r.do(http.MethodPost, "/pay", "token=bad", form...)
	assert.Equal(t, Copies{Matched: 1, Denied: 1}, r.settled().Copies)
}

func TestARouteThatCanTakeAPostMustSayHowItIsChecked(t *testing.T) {
	for fields, want := range map[string]string{
		"match: /a, auth: /auth, auth_request: headers": "",
		"match: /a, auth_request: headers":              "has no auth check",
		"match: DELETE /a":                              "has no auth check",
		"match: /a, auth: /auth, auth_request: full":    "",
		"match: /a, auth_request: none":                 "",
		"match: GET /a, auth: /auth":                    "",
	} {
		c, err := load("monolith: http://127.0.0.1:1\n" + oneRoute("to: /, "+fields))
		require.NoError(t, err)
		warnings := strings.Join(c.Warnings(), "")
		assert.Contains(t, warnings, want)
		assert.Equal(t, want == "", warnings == "", fields)
	}
	for fields, want := range map[string]string{
		"auth: /a":                                         "auth_request: is required, since the route has auth and can take a POST",
		"auth_request: full":                               "auth must be set",
		"auth_reply_headers: [Vary]":                       "auth must be set",
		"auth: /a, auth_request: none":                     "but auth is set",
		"auth: /a, auth_reply_headers: [content-encoding]": "describes the check's own body",
	} {
		_, err := load("monolith: http://127.0.0.1:1\n" + oneRoute("match: /a, to: /, "+fields))
		assert.ErrorContains(t, err, want)
	}
}

func TestLatencyCountsTheRequestsThatACandidateHungOn(t *testing.T) {
	for _, mode := range []string{"shadow: 100", "percent: 100"} {
		r := start(t, says("a"), hangs, oneRoute("match: /, to: /, timeout: 30ms, "+mode))
		r.get("/")
		r.get("/")
		latency := r.settled().Latency
		assert.Equal(t, []int64{2, 2, 0}, []int64{latency.Candidate.Count, latency.Candidate.Timeouts, latency.Monolith.Timeouts}, mode)
		assert.GreaterOrEqual(t, latency.Candidate.P50, 29.0, mode)
	}
}

func TestNoCandidateGetsAHeaderThatAnyRouteGrants(t *testing.T) {
	seen := make(chan http.Header, 1)
	r := start(t, says(""), func(_ http.ResponseWriter, r *http.Request) { seen <- r.Header }, `routes: [
  {name: account, match: GET /account, to: /, percent: 100, auth: /auth, auth_headers: [X-User, Authorization, cookie]},
  {name: open, match: GET /open, to: /, percent: 100},
  {name: copied, match: GET /copied, to: /, shadow: 100}]`)
	for path, want := range map[string]string{"/account": "", "/open": "own own", "/copied": "own own"} {
		r.get(path, "X-User", "root", "x_user", "root", "X.User", "root", "Authorization", "own", "Cookie", "own")
		header := <-seen
		assert.NotContains(t, fmt.Sprint(header), "root", path)
		assert.Equal(t, want, strings.TrimSpace(header.Get("Authorization")+" "+header.Get("Cookie")), path)
	}
}

func TestAGrantedHeaderCannotBeSentAsATrailer(t *testing.T) {
	seen := make(chan http.Header, 1)
	r := start(t, says(""), func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		seen <- r.Trailer
	}, oneRoute(`match: /, to: "$CANDIDATE", percent: 100, auth: /auth, auth_request: headers, auth_headers: [X-User]`))
	r.dial().ask("POST / HTTP/1.1\r\nHost: h\r\nTransfer-Encoding: chunked\r\nTrailer: Checksum\r\n\r\n1\r\na\r\n0\r\nX-User: root\r\n\r\n")
	assert.Empty(t, <-seen)
}
