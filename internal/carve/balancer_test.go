package carve

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/platform/health/healthtest"
	"hotpath/internal/testbed"
)

// balance gives the monolith these servers. $MONOLITH is the rig's own.
func (r *rig) balance(servers, settings string) {
	c, err := load(strings.NewReplacer("$MONOLITH", r.monolith.URL, "$CANDIDATE", r.candidate.URL).Replace("monolith: [" + servers + "]\n" + settings))
	require.NoError(r.t, err)
	r.Reload(c)
}

func (r *rig) waitForMonolith(states string) {
	testbed.WaitFor(r.t, "the monolith's servers to be "+states, func() bool {
		var got []string
		for _, e := range r.Report().BackEnds {
			got = append(got, e.State)
		}
		return strings.Join(got, " ") == states
	})
}

func closedPort(t *testing.T) string { return "http://" + testbed.FreeAddress(t) }

func TestARequestGoesToTheServerWithTheFewestWaiting(t *testing.T) {
	release := make(chan struct{})
	serves := func(_ http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/slow" {
			<-release
		}
	}
	r := start(t, serves, serves, "")
	r.balance("$MONOLITH, $CANDIDATE", "")
	for range 10 {
		r.get("/")
	}
	require.EqualValues(t, []int64{5, 5}, []int64{r.monolith.hits.Load(), r.candidate.hits.Load()}, "idle servers take turns")

	var slow sync.WaitGroup
	defer slow.Wait()
	defer close(release)
	slow.Go(func() { r.get("/slow") })
	testbed.WaitFor(t, "the slow request", func() bool { return r.monolith.hits.Load()+r.candidate.hits.Load() == 11 })
	r.balance("$MONOLITH, $CANDIDATE", "") // A reload forgets no request.
	for range 10 {
		r.get("/")
	}
	assert.ElementsMatch(t, []int64{6, 15}, []int64{r.monolith.hits.Load(), r.candidate.hits.Load()})
}

func TestAServerThatRefusesCostsNoRequest(t *testing.T) {
	for name, c := range map[string]struct{ servers, settings, want string }{
		"of the monolith":         {"$DEAD, $MONOLITH", "", "monolith"},
		"with keep_alive: always": {"$DEAD, $MONOLITH", "keep_alive: always", "monolith"},
		"in a handshake":          {"$PLAIN, $MONOLITH", "", "monolith"},
		"of a candidate":          {"$MONOLITH", oneRoute("match: /, to: [$DEAD, $CANDIDATE], percent: 100"), "candidate"},
		"the only candidate":      {"$MONOLITH", oneRoute("match: /, to: $DEAD, percent: 100"), "monolith"},
		"for a full check":        {"$DEAD, $MONOLITH", oneRoute("match: /, to: $DEAD, percent: 100, auth: /auth, auth_request: full"), "monolith"},
	} {
		t.Run(name, func(t *testing.T) {
			r := start(t, echoesAs("monolith"), echoesAs("candidate"), "")
			dead := strings.NewReplacer("$DEAD", closedPort(t), "$PLAIN", strings.Replace(r.candidate.URL, "http", "https", 1))
			r.balance(dead.Replace(c.servers), dead.Replace(c.settings))
			body := strings.Repeat("x", 100_000)
			for range 4 {
				assert.True(t, r.do(http.MethodPost, "/", body).Body == c.want+body)
			}
		})
	}
}

func TestOnlyARepeatableRequestGetsASecondServer(t *testing.T) {
	r := start(t, dropsConnection, says("second"), "")
	r.balance("$MONOLITH, $CANDIDATE", "")
	var statuses []int
	for range 4 {
		statuses = append(statuses, r.do(http.MethodPost, "/", "pay").Status)
	}
	assert.ElementsMatch(t, []int{200, 200, 502, 502}, statuses)
	assert.EqualValues(t, 4, r.monolith.hits.Load()+r.candidate.hits.Load())
	for range 4 {
		assert.Equal(t, "second", r.get("/").Body)
	}
}

func TestAServerIsOutOfServiceWhileItsHealthCheckFails(t *testing.T) {
	var sick [2]atomic.Bool
	serves := func(i int) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/up" && sick[i].Load() {
				w.WriteHeader(http.StatusServiceUnavailable)
			}
			fmt.Fprint(w, i)
		}
	}
	r := start(t, serves(0), serves(1), "")
	r.balance("$MONOLITH, $CANDIDATE", "health: /up\nhealth_interval: 10ms")
	r.waitForMonolith("up up")

	sick[0].Store(true)
	r.waitForMonolith("down up")
	assert.Equal(t, "111", r.get("/").Body+r.get("/").Body+r.get("/").Body)
	assert.Equal(t, "its health check failed: it answered 503", r.Report().BackEnds[0].Cause)
	assert.Equal(t, []string{"warning CarveMonolithDown"}, healthtest.Findings(r.Assess))
	assert.NoError(t, r.Ready())

	sick[1].Store(true)
	r.waitForMonolith("down down")
	assert.Equal(t, http.StatusOK, r.get("/").Status, "with none left, all are tried")
	assert.Error(t, r.Ready())

	sick[0].Store(false)
	r.waitForMonolith("up down")
}

func TestADeadMonolithIsCountedAndFoundAndItsReturnIsNoticed(t *testing.T) {
	r := start(t, nil, says(""), "")
	dead := closedPort(t)
	r.balance(dead, "health_interval: 10ms\n"+`routes: [{name: r, match: /, to: /, shadow: 100}, {name: s, match: GET /s, to: /, percent: 100, auth: /auth}]`)
	r.waitForMonolith("unknown")
	assert.Equal(t, http.StatusBadGateway, r.get("/").Status)
	assert.Equal(t, http.StatusBadGateway, r.get("/s").Status)

	report := r.Report()
	assert.Equal(t, []Requests{{Failed: 1}, {Failed: 1}}, []Requests{report.Routes[0].Requests, report.Routes[1].Requests})
	assert.Equal(t, []string{"failing CarveMonolithDown"}, healthtest.Findings(r.Assess))
	var printed strings.Builder
	report.Print(&printed, false)
	assert.Regexp(t, `is down \(.*refused\); 2 of 2 requests failed`, printed.String())

	listener, err := net.Listen("tcp", strings.TrimPrefix(dead, "http://"))
	require.NoError(t, err)
	back := &httptest.Server{Listener: listener, Config: &http.Server{Handler: says("back")}}
	back.Start()
	defer back.Close()
	r.waitForMonolith("up")
	assert.Empty(t, healthtest.Findings(r.Assess))
}

func TestACandidateThatFailsItsHealthCheckGetsNoUsers(t *testing.T) {
	candidate := func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, "/up", r.URL.Path)
		fails(w, r)
	}
	r := start(t, says("monolith"), candidate, "health_interval: 10ms\n"+oneRoute(`match: /, to: "$CANDIDATE", health: /up, percent: 100`))
	testbed.WaitFor(t, "the check to fail", func() bool { return r.settled().BackEnds[0].State == BackEndDown })
	assert.Equal(t, "monolith", r.do(http.MethodPost, "/", "pay").Body)
	assert.Equal(t, Requests{Fallback: 1}, r.settled().Requests)
	assert.Contains(t, healthtest.Findings(r.Assess), "warning CarveCandidateDown r")
}
