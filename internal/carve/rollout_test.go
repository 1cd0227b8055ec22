package carve

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/testbed"
)

func echoesAs(name string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		fmt.Fprint(w, name, string(body))
	}
}

func fails(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusInternalServerError) }

func TestARequestGoesToThePathThatToNames(t *testing.T) {
	r := start(t, says("monolith"), func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.RequestURI) }, "")
	for _, c := range []struct{ match, to, path, want string }{
		{"GET /a", "$CANDIDATE", "/a?x=;", "/a?x=;"},
		{"GET /a", "$CANDIDATE/b", "/a?x", "/b?x"},
		{"/users/{id}/{rest...}", "/v2/{rest}/{id}", "/users/a%2Fb/c/d", "/v2/c/d/a%2Fb"},
		{"/api/", "$CANDIDATE/v2/", "/api/x/y", "/v2/x/y"},
		{"/api/", "/one", "/api/x/y", "/one"},
		{"/api/{$}", "/index/", "/api/", "/index/"},
		{"/api/", "/", "/api", "monolith"},
		{"/api/", "/", "/api//x", "monolith"},
		{"POST /a", "/", "/a", "monolith"},
	} {
		r.Reload(r.settings(oneRoute(fmt.Sprintf("match: %q, to: %q, percent: 100", c.match, c.to))))
		assert.Equal(t, c.want, r.get(c.path).Body, "%+v", c)
	}
}

func TestPercentIsAShareAndStickyUsersOnlyMoveForward(t *testing.T) {
	const users = 20_000
	at := func(percent float64) *carvedRoute {
		return &carvedRoute{RouteConfig: RouteConfig{Name: "r", Percent: percent, Sticky: StickyConfig{Header: "x-user", Cookie: "sid"}}}
	}
	var sticky, anonymous float64
	for i := range users {
		byHeader := &http.Request{Header: http.Header{"X-User": {fmt.Sprint(i)}, "Cookie": {"sid=other"}}}
		byCookie := &http.Request{Header: http.Header{"Cookie": {fmt.Sprint("a=b; sid=", i)}}}
		in := at(25).isInRollout(byHeader)
		require.Equal(t, in, at(25).isInRollout(byCookie))
		require.True(t, at(100).isInRollout(byHeader) && !at(0).isInRollout(byHeader))
		if in {
			sticky++
			require.True(t, at(26).isInRollout(byHeader))
		}
		if at(25).isInRollout(&http.Request{}) {
			anonymous++
		}
	}
	assert.InDelta(t, 0.25, sticky/users, 0.025)
	assert.InDelta(t, 0.25, anonymous/users, 0.025)
}

func TestOnlyARepeatableRequestFallsBack(t *testing.T) {
	for name, c := range map[string]struct {
		candidate http.HandlerFunc
		status    int
		timeout   string
	}{
		"5xx":       {fails, http.StatusInternalServerError, "1m"},
		"dropped":   {dropsConnection, http.StatusBadGateway, "1m"},
		"no answer": {hangs, http.StatusGatewayTimeout, "20ms"},
	} {
		t.Run(name, func(t *testing.T) {
			forEachCandidate(t, func(t *testing.T, to string) {
				fields := to + ", match: /, percent: 100, max_body: 10, timeout: " + c.timeout
				r := start(t, echoesAs("monolith "), c.candidate, oneRoute(fields))
				assert.Equal(t, "monolith ", r.get("/").Body)
				assert.Equal(t, c.status, r.do(http.MethodPost, "/", "body").Status)

				r.Reload(r.settings(oneRoute(fields + ", repeatable: true")))
				assert.Equal(t, "monolith body", r.do(http.MethodPost, "/", "body").Body)
				assert.Equal(t, c.status, r.do(http.MethodPost, "/", "too long to keep").Status)
				assert.Equal(t, Requests{Fallback: 2, Failed: 2}, r.settled().Requests)
			})
		})
	}
}

func TestADroppedConnectionIsReportedInWords(t *testing.T) {
	r := start(t, echoesAs("monolith "), dropsConnection, oneRoute(`to: "$CANDIDATE", match: /, percent: 100`))
	r.do(http.MethodPost, "/", "")
	assert.Equal(t, "it closed the connection without a whole reply", r.settled().LastFailure.Error)
}

func TestAReplyThatBreaksOffFallsBack(t *testing.T) {
	for name, value := range map[string]string{"Content-Length": "100", "Content-Type": "application/json"} {
		r := start(t, says("monolith"), func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set(name, value)
			fmt.Fprint(w, "[1,")
			_ = http.NewResponseController(w).Flush()
			dropsConnection(w, r)
		}, oneRoute("match: /, to: /, percent: 100"))
		assert.Equal(t, "monolith", r.get("/").Body, name)
	}
}

func TestA4xxIsAnAnswer(t *testing.T) {
	r := start(t, says("monolith"), http.NotFound, oneRoute("match: /, to: /, percent: 100, breaker: {window: 1}"))
	assert.Equal(t, http.StatusNotFound, r.get("/").Status)
	assert.Equal(t, StateLive, r.settled().State)
}

func TestALongUploadOfUnknownLengthArrivesWhole(t *testing.T) {
	r := start(t, nil, echoesAs(""), oneRoute("match: /, to: /, percent: 100, repeatable: true, max_body: 4"))
	_, body := r.dial().ask("POST / HTTP/1.1\r\nHost: h\r\nTransfer-Encoding: chunked\r\n\r\na\r\n0123456789\r\n0\r\n\r\n")
	expect(t, body, "0123456789")
}

func TestAClientsFaultIsNotHeldAgainstTheCandidate(t *testing.T) {
	forEachCandidate(t, func(t *testing.T, to string) {
		r := start(t, nil, hangs, oneRoute(to+", match: /, percent: 100, breaker: {window: 1}"))
		status, _ := r.dial().ask("POST / HTTP/1.1\r\nHost: h\r\nTransfer-Encoding: chunked\r\n\r\nnot a chunk\r\n")
		assert.Equal(t, http.StatusBadRequest, status)
		assert.Equal(t, StateLive, r.settled().State)
	})
}

// guarded is a monolith whose /auth knows one user.
func guarded(w http.ResponseWriter, r *http.Request) {
	switch {
	case r.Header.Get("Cookie") != "sid=ada":
		http.Error(w, "log in", http.StatusUnauthorized)
	case r.URL.Path != "/auth":
		fmt.Fprint(w, "[ada] []")
	case r.Header.Get("X-Forwarded-Uri") == "/orders?all" && r.Header.Get("If-None-Match") == "":
		w.Header().Set("X-User", "ada")
	default:
		w.WriteHeader(http.StatusForbidden)
	}
}

func namesUser(w http.ResponseWriter, r *http.Request) {
	fmt.Fprint(w, r.Header["X-User"], r.Header["X_user"])
}

func TestTheAuthCheckComesFirst(t *testing.T) {
	r := start(t, guarded, namesUser, oneRoute("match: /orders, to: /, percent: 100, auth: /auth, auth_request: headers, auth_headers: [x-user]"))
	refused := r.get("/orders?all", "X-User", "ada")
	assert.Equal(t, http.StatusUnauthorized, refused.Status)
	assert.Equal(t, "log in\n", refused.Body)
	assert.Zero(t, r.candidate.hits.Load())

	assert.Equal(t, "[ada] []", r.do(http.MethodPost, "/orders?all", "body", "Cookie", "sid=ada", "X-User", "root", "X_User", "root", "If-None-Match", "x").Body)
	assert.Equal(t, Requests{Candidate: 1, Denied: 1}, r.settled().Requests)

	r.monolith.Close()
	assert.Equal(t, http.StatusBadGateway, r.get("/orders?all", "Cookie", "sid=ada").Status)
	assert.EqualValues(t, 1, r.candidate.hits.Load())
}

func TestNoSpellingOfAPathGetsPastItsAuthCheck(t *testing.T) {
	r := start(t, guarded, says("candidate"), `routes: [
  {name: open, match: /api/, to: /, percent: 100},
  {name: guarded, match: /api/admin/, to: /, percent: 100, auth: /auth, auth_request: headers}]`)
	for path, want := range map[string]int{
		"/api/admin/users":        http.StatusUnauthorized,
		"/api/%61dmin/users":      http.StatusUnauthorized,
		"/api/admin%2Fusers":      http.StatusUnauthorized,
		"/api/%2Fadmin/users":     http.StatusUnauthorized,
		`/api/admin\users`:        http.StatusUnauthorized,
		"/api/%2e/admin/users":    http.StatusUnauthorized,
		"/api/x/%2e%2E/admin/":    http.StatusUnauthorized,
		"/api/..%2Fnever-carved":  http.StatusUnauthorized,
		"/api/files/a%2Fb":        http.StatusOK,
		"/api/files/a..b/.hidden": http.StatusOK,
	} {
		status, _ := r.dial().ask("GET " + path + " HTTP/1.1\r\nHost: h\r\n\r\n")
		assert.Equal(t, want, status, path)
	}
	assert.EqualValues(t, 2, r.candidate.hits.Load())
}

func TestAUserCannotShortenTheCandidatesDeadline(t *testing.T) {
	echo := func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.Header["X-Timeout-Ms"]) }
	forEachCandidate(t, func(t *testing.T, to string) {
		r := start(t, echo, echo, oneRoute(to+", match: /carved, percent: 100"))
		assert.Equal(t, "[]", r.get("/carved", "X-Timeout-Ms", "1").Body)
		assert.Equal(t, "[1]", r.get("/other", "X-Timeout-Ms", "1").Body)
	})
}

func TestAFailingCandidateLosesItsRouteUntilItRecovers(t *testing.T) {
	var healthy atomic.Bool
	candidate := func(w http.ResponseWriter, r *http.Request) {
		if !healthy.Load() {
			fails(w, r)
		}
	}
	settings := oneRoute("match: /, to: /, percent: 100, breaker: {window: 10, error_percent: 30, cooldown: 1h}")
	r := start(t, says("monolith"), candidate, settings)
	for range 3 {
		assert.Equal(t, http.StatusInternalServerError, r.do(http.MethodPost, "/", "").Status)
	}
	r.Reload(r.settings(settings))
	assert.Equal(t, "monolith", r.do(http.MethodPost, "/", "").Body)
	assert.Equal(t, StateTripped, r.settled().State)

	r.Reload(r.settings(strings.Replace(settings, "1h", "1ms", 1)))
	testbed.WaitFor(t, "the route to trip", func() bool { r.get("/"); return r.settled().State == StateTripped })
	healthy.Store(true)
	testbed.WaitFor(t, "the route to recover", func() bool { r.get("/"); return r.settled().State == StateLive })
	assert.Empty(t, r.get("/").Body)
}

func TestTheBreakerTriesOneRequestAtATime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBreaker(BreakerConfig{Window: 4, ErrorPercent: 50, Cooldown: time.Second})
		try := func(failed bool) transition {
			p, ok := b.admit()
			require.True(t, ok)
			defer b.release(p)
			return b.record(p, failed)
		}
		admits := func() bool { _, ok := b.admit(); return ok }

		slow, _ := b.admit()
		for _, failed := range []bool{true, false, false, false, true} {
			require.Equal(t, unchanged, try(failed), "an old failure leaves the window")
		}
		require.Equal(t, tripped, try(true))
		assert.False(t, admits())

		time.Sleep(time.Second)
		abandoned, _ := b.admit()
		assert.False(t, admits())
		b.release(abandoned)
		try(false)
		try(true)
		assert.False(t, admits(), "a failed trial starts the wait again")

		time.Sleep(time.Second)
		assert.Equal(t, []transition{unchanged, unchanged, recovered}, []transition{try(false), try(false), try(false)})
		b.record(slow, true)
		assert.Equal(t, unchanged, try(true), "a failure from before the trip does not count")
	})
}
