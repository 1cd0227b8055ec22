package carve

import (
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/platform/route"
	"hotpath/internal/testbed"
)

const shadowAll = "match: /, to: /, shadow: 100"

func TestCopiesAreComparedAndUsersGetTheMonolith(t *testing.T) {
	forEachCandidate(t, func(t *testing.T, to string) {
		r := start(t, echoesAs(""), func(w http.ResponseWriter, r *http.Request) {
			assert.Equal(t, "1", r.Header.Get(shadowHeader))
			body, _ := io.ReadAll(r.Body)
			fmt.Fprint(w, strings.ReplaceAll(string(body), "7", "8"))
		}, oneRoute(to+", match: POST /sum, shadow: 100, repeatable: true"))
		for _, body := range []string{`{"n":[1]}`, `{"n":[2]}`, `{"n":[3]}`, `{"n":[7,7]}`} {
			assert.Equal(t, body, r.do(http.MethodPost, "/sum?v=1", body).Body)
		}

		got := r.settled()
		assert.Equal(t, Copies{Matched: 3, Differed: 1}, got.Copies)
		assert.Equal(t, new(0.75), got.MatchRate)
		assert.Equal(t, []PathReport{{Difference{"$.n[*]", "7", "8"}, 1, "POST /sum?v=1"}}, got.Paths)
		assert.Equal(t, [2]int64{4, 4}, [2]int64{got.Latency.Monolith.Count, got.Latency.Candidate.Count})
		require.Len(t, got.Examples, 1)
		assert.JSONEq(t, `{"n":[7,7]}`, got.Examples[0].Monolith.Body)
		assert.JSONEq(t, `{"n":[8,8]}`, got.Examples[0].Candidate.Body)
	})
}

func TestAWriteIsNotCopied(t *testing.T) {
	r := start(t, says(""), says(""), oneRoute(shadowAll))
	for _, method := range []string{http.MethodPost, http.MethodPut, http.MethodDelete, http.MethodOptions, http.MethodHead, http.MethodGet} {
		r.do(method, "/", "")
	}
	assert.Equal(t, Copies{Matched: 2}, r.settled().Copies)
	assert.EqualValues(t, 2, r.candidate.hits.Load())
}

func TestShadowIsAShareOfWhatTheMonolithAnswers(t *testing.T) {
	r := start(t, says(""), says(""), oneRoute("match: /, to: /, percent: 50, shadow: 50"))
	for range 300 {
		r.get("/")
	}
	got := r.settled()
	assert.InDelta(t, 150, got.Requests.Candidate, 60)
	assert.InDelta(t, 75, got.Copies.Matched, 50)
}

func TestAHungCandidateHoldsUpNoUserAndItsCopiesAreBounded(t *testing.T) {
	r := start(t, says("monolith"), hangs, oneRoute(shadowAll+", max_copies: 3, timeout: 1h"))
	for range 10 {
		assert.Equal(t, "monolith", r.get("/").Body)
	}
	testbed.WaitFor(t, "the copies to arrive", func() bool { return r.candidate.hits.Load() == 3 })
	assert.Equal(t, Copies{Dropped: 7, InFlight: 3}, r.Report().Routes[0].Copies)
}

func TestACandidateThatGivesNoAnswerLowersTheMatchRate(t *testing.T) {
	r := start(t, says(""), hangs, oneRoute(shadowAll+", timeout: 10ms"))
	r.get("/")
	got := r.settled()
	assert.Equal(t, new(0.0), got.MatchRate)
	assert.Equal(t, "no answer within 10ms", got.LastFailure.Error)
}

func TestWhatCannotBeComparedIsSkippedAndStillServed(t *testing.T) {
	long := strings.Repeat("x", 11)
	r := start(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/long":
			fmt.Fprint(w, long)
		case "/cached":
			w.WriteHeader(http.StatusNotModified)
		default:
			n, _ := io.Copy(io.Discard, r.Body)
			fmt.Fprint(w, n)
		}
	}, nil, oneRoute(shadowAll+", max_body: 10, repeatable: true"))
	assert.Equal(t, long, r.get("/long").Body)
	assert.Equal(t, http.StatusNotModified, r.get("/cached").Status)
	assert.Equal(t, "11", r.do(http.MethodPost, "/", long).Body)
	assert.Equal(t, Copies{Skipped: 3}, r.settled().Copies)
}

func TestCompressionIsUndoneBeforeComparing(t *testing.T) {
	r := start(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Encoding", "gzip")
		w.Header().Set("Content-Type", "text/plain")
		z := gzip.NewWriter(w)
		fmt.Fprint(z, "the same")
		assert.NoError(t, z.Close())
	}, says("the same"), oneRoute(shadowAll))
	assert.Equal(t, "gzip", r.get("/", "Accept-Encoding", "gzip").Header.Get("Content-Encoding"))
	assert.Equal(t, Copies{Matched: 1}, r.settled().Copies)
}

func TestCopiesPassTheAuthCheckToo(t *testing.T) {
	r := start(t, guarded, namesUser, oneRoute(shadowAll+", auth: /auth, auth_request: headers, auth_headers: [X-User]"))
	r.get("/orders?all")
	r.get("/orders?all", "Cookie", "sid=ada")
	r.get("/stricter-than-the-monolith", "Cookie", "sid=ada")
	got := r.settled()
	assert.Equal(t, Copies{Denied: 1, Matched: 1, Differed: 1}, got.Copies)
	assert.Equal(t, Difference{"status", "200", "403"}, got.Paths[0].Difference)
	assert.EqualValues(t, 1, r.candidate.hits.Load())
}

func TestNoiseIsLearnedAndHidesNothingElse(t *testing.T) {
	var id atomic.Int64
	r := start(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintf(w, `{"id":%d,"total":5}`, id.Add(1)) },
		func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.Header.Get("Reply")) },
		oneRoute(shadowAll+", compare: {noise: true}"))
	for range 10 {
		r.get("/", "Reply", `{"id":0,"total":5}`)
		r.settled()
	}
	assert.Equal(t, Copies{Matched: 10}, r.settled().Copies)
	assert.Equal(t, []string{"$.id"}, r.settled().Noise)
	assert.EqualValues(t, 10+sightingsToLearn, r.monolith.hits.Load(), "once learned, it costs the monolith nothing")

	r.get("/", "Reply", `{"id":0,"total":6}`)
	r.get("/", "Reply", `{"total":5}`)
	paths := r.settled().Paths
	require.Len(t, paths, 2)
	assert.Equal(t, [2]string{"$.id", "(absent)"}, [2]string{paths[0].Path, paths[0].Candidate})
	assert.Equal(t, Difference{"$.total", "5", "6"}, paths[1].Difference)
}

func TestTheReportHoldsNoCredential(t *testing.T) {
	leaks := func(side string) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Set-Cookie", "id=hush-"+side)
			w.Header().Set("Location", "/back?access_token=hush-location-"+side)
			fmt.Fprintf(w, `{"side":%q,"apiKey":"hush-key-%[1]s","ssn":"hush-ssn-%[1]s","echo":[%q,%q,%q],"hush-cookie":%[1]q}`,
				side, r.Header.Get("Authorization"), r.RequestURI, "you sent hush-password to "+side)
		}
	}
	r := start(t, leaks("old"), leaks("new"), oneRoute(`match: "/reset/{token}", to: /, shadow: 100, repeatable: true, compare: {headers: [Set-Cookie, Location], redact: [SSN]}`))
	r.do(http.MethodPost, "/reset/hush-path?page=2&api%5Fkey=hush-query", "user=ada&password=hush-password", "Authorization", "Token hush-header", "Cookie", "a=hush-cookie")
	require.Equal(t, Copies{Differed: 1}, r.settled().Copies)

	report := string(route.Marshal(r.Report()))
	assert.NotContains(t, report, "hush")
	for _, kept := range []string{"page=2", "user=ada", "$.apiKey", "header.Set-Cookie"} {
		assert.Contains(t, report, kept)
	}
}

func TestPathsAndExamplesAreBoundedAndARareDifferenceKeepsItsExample(t *testing.T) {
	r := start(t, says(`{}`), func(w http.ResponseWriter, r *http.Request) { fmt.Fprintf(w, `{%q:1}`, r.URL.RawQuery) }, oneRoute(shadowAll))
	r.get("/?rare")
	r.settled()
	for range 30 {
		r.get("/?common")
	}
	got := r.settled()
	assert.EqualValues(t, 30, got.Paths[0].Count)
	assert.Equal(t, "/?rare", got.Examples[maxExamples-1].Request.URL)

	for i := range maxPaths + 10 {
		r.get(fmt.Sprint("/?", i))
	}
	assert.Len(t, r.settled().Paths, maxPaths)
	assert.Len(t, r.settled().Examples, maxExamples)
}

func TestFindingsSurviveAReloadUnlessTheExperimentChanges(t *testing.T) {
	const rules = ", compare: {masks: ['a+'], ignore: [id]}"
	r := start(t, says("old"), says("new"), oneRoute(shadowAll+rules))
	r.get("/")
	r.settled()
	r.Reload(r.settings(oneRoute(shadowAll + rules + ", percent: 0.5")))
	assert.Equal(t, Copies{Differed: 1}, r.settled().Copies)
	assert.Equal(t, StateRollout, r.settled().State)
	r.Reload(r.settings(oneRoute(shadowAll)))
	assert.Nil(t, r.settled().MatchRate)
}

func TestWhatIsPrintedCannotControlTheTerminal(t *testing.T) {
	r := start(t, says("plain"), says("\x1b[2Jcleared"), oneRoute(shadowAll))
	r.get("/")
	r.settled()
	var printed strings.Builder
	r.Report().Print(&printed, true)
	assert.Contains(t, printed.String(), `candidate: \u001b[2Jcleared`)
	assert.NotContains(t, printed.String(), "\x1b")
}

func TestACandidatesErrorsAreFailuresAndAreNotTimed(t *testing.T) {
	r := start(t, says("fine"), fails, oneRoute(shadowAll))
	r.get("/")
	got := r.settled()
	assert.Equal(t, Copies{Failed: 1}, got.Copies)
	assert.Equal(t, Latency{Failures: 1}, got.Latency.Candidate)
	assert.Equal(t, "it answered 500", got.LastFailure.Error)
	assert.Equal(t, Difference{"status", "200", "500"}, got.Paths[0].Difference)
}

func TestTwoSidesThatBothFailDoNotMatch(t *testing.T) {
	r := start(t, fails, fails, oneRoute(shadowAll))
	r.get("/")
	got := r.settled()
	assert.Equal(t, Copies{Skipped: 1}, got.Copies)
	assert.Equal(t, Requests{Failed: 1}, got.Requests)
}
