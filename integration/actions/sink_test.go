//go:build integration

package actions

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"hotpath/internal/events/sink"
	"hotpath/internal/events/sink/sinktest"
	"hotpath/internal/testbed"
)

func TestConforms(t *testing.T) {
	t.Parallel()
	sinktest.Run(t, sinktest.Kind{Ordered: true, Refuses: true, Decodes: true, New: func(t *testing.T, small bool) sinktest.Destination {
		judge := sinktest.Always(http.StatusOK)
		if small {
			judge = sinktest.UpTo(sinktest.SizeLimit)
		}
		receiver := sinktest.StartReceiver(t, judge)
		gate := sinktest.NewGate(t).To(receiver.Listener.Addr().String())
		settings, err := load(t, oneSink(ownPackage(t), "echo", "http://"+gate.Addr().String(), ""))
		require.NoError(t, err)
		return sinktest.Destination{
			Open:     func() (sink.Sink, error) { return open(t, settings).Sink, nil },
			Received: receiver.Lines, Outage: gate,
		}
	}})
}

func TestARetryRepeatsOnlyTheSubscriptionThatFailed(t *testing.T) {
	t.Parallel()
	var got []string
	receiver := sinktest.StartReceiver(t, func(r sinktest.Request, reply http.Header) int {
		if r.Number == 2 {
			reply.Set("Retry-After", "120")
			return http.StatusTooManyRequests
		}
		got = append(got, gjson.Get(r.Body, "label").Str+strings.Join(testbed.MessageIDs(r.Lines()), ""))
		return http.StatusOK
	})
	out := openEcho(t, receiver.URL, `concurrency: 1, subscriptions: [
		{action: many, subscribe: 'event != "z"', mapping: {label: A}}, {action: one, subscribe: 'event = "a"', mapping: {label: B}}]`)
	batch := sinktest.Add(out, named("ann", "a"), named("ann", "b"), named("bob", "c"), named("bob", "z"))

	failure, ok := errors.AsType[*sink.Failure](out.Flush(t.Context(), batch))
	require.True(t, ok)
	assert.Equal(t, 2*time.Minute, failure.RetryAfter)
	require.NoError(t, out.Flush(t.Context(), batch))
	assert.Equal(t, []string{"Aac", "Ba", "Ab"}, got, "b waits for all of a, which is its user's too")
	assert.Equal(t, "echo.example", receiver.Requests()[0].Host)
}

func TestAnEventThatBreaksTheChildCostsOnlyItself(t *testing.T) {
	t.Parallel()
	for name, reason := range map[string]string{
		"exit": "exit status 3", "scribble": "other than a reply", "hoard": "killed", "spin": "hung", "throw": "cannot read this event", "log": "",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			receiver := sinktest.StartReceiver(t, sinktest.Always(http.StatusOK))
			out := openEcho(t, receiver.URL, "timeout: "+map[bool]string{true: "1s", false: "1m"}[name == "spin"])
			batch := sinktest.Add(out, named("ann", name), named("ann", "after"), named("bob", "other"))
			var refusals []string
			testbed.WaitFor(t, "the batch to be delivered", func() bool {
				err := out.Flush(t.Context(), batch)
				if refused, ok := errors.AsType[*sinktest.Refused](err); ok {
					refusals = append(refusals, testbed.MessageIDs([]string{string(refused.Line)})[0]+": "+refused.Reason)
				}
				return err == nil
			})
			assert.Subset(t, testbed.MessageIDs(receiver.Lines()), []string{"after", "other"})
			if reason == "" {
				assert.Empty(t, refusals)
				return
			}
			require.Len(t, refusals, 1)
			assert.Regexp(t, "^"+name+": many: .*"+reason, refusals[0])
		})
	}
}

func TestUnderAnEndpointNoOtherSocketOpens(t *testing.T) {
	t.Parallel()
	receiver, elsewhere := sinktest.StartReceiver(t, sinktest.Always(http.StatusOK)), sinktest.NewGate(t)
	elsewhere.Silence()
	out := openEcho(t, receiver.URL, fmt.Sprintf(`subscriptions: [{action: socket, subscribe: 'type = "track"', mapping: {label: "%s"}}]`, testbed.Port(elsewhere.Addr().String())))
	err := out.Flush(t.Context(), sinktest.Add(out, named("ann", "a")))
	sinktest.RequireOutage(t, err)
	assert.ErrorContains(t, err, "a connection of its own")
	assert.False(t, elsewhere.Waiting())
}

func TestARotatedTokenIsKept(t *testing.T) {
	t.Parallel()
	var mu sync.Mutex
	access, refresh, uses, taken := "", "refresh-0", 0, 0
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		var login struct{ Token, Secret string }
		_ = json.UnmarshalRead(r.Body, &login, json.MatchCaseInsensitiveNames(true))
		switch {
		case r.URL.Path == "/token" && login.Token == refresh && login.Secret == "hush":
			uses++
			access, refresh = fmt.Sprint("access-", uses), fmt.Sprint("refresh-", uses)
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprintf(w, `{"accessToken":%q,"refreshToken":%q}`, access, refresh)
		case r.URL.Path == "/events" && r.Header.Get("Authorization") == access:
			taken++
		default:
			http.Error(w, "unknown token "+login.Token+r.Header.Get("Authorization"), http.StatusUnauthorized)
		}
	}))
	defer server.Close()
	change := func(f func()) {
		mu.Lock()
		defer mu.Unlock()
		f()
	}
	dataDir := t.TempDir()
	settings, err := load(t, "data_dir: "+dataDir+"\n"+oneSink(ownPackage(t), "oauth", server.URL, "oauth: {client_id: me, client_secret: hush, refresh_token: refresh-0}"))
	require.NoError(t, err)
	send := func(out *sinktest.Driver) error {
		return out.Flush(t.Context(), sinktest.Add(out, sinktest.Events(7)...))
	}

	first, second := open(t, settings), open(t, settings)
	for _, out := range []*sinktest.Driver{first, second, first} {
		require.NoError(t, send(out))
		change(func() { access = "expired" })
	}
	change(func() { assert.Equal(t, []int{3, 21}, []int{uses, taken}, "the lanes share a refresh") })

	files, _ := filepath.Glob(filepath.Join(dataDir, "oauth/*.json"))
	require.Len(t, files, 1)
	stored, err := os.ReadFile(files[0])
	require.NoError(t, err)
	assert.JSONEq(t, `{"version":1,"tokens":{"access_token":"access-3","refresh_token":"refresh-3"}}`, string(stored))
	info, err := os.Stat(files[0])
	require.NoError(t, err)
	assert.Zero(t, info.Mode().Perm()&0o007)

	change(func() { refresh = "revoked" })
	err = send(second)
	sinktest.RequireOutage(t, err)
	assert.ErrorContains(t, err, "cannot get an OAuth token")
	assert.NotContains(t, err.Error(), "refresh-")
}

func childrenOf(h *testbed.Hotpath) (pids []string) {
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", h.PID()))
	for _, list := range lists {
		content, _ := os.ReadFile(list)
		pids = append(pids, strings.Fields(string(content))...)
	}
	return pids
}

func TestAChildHasNoSecretInSightAndDoesNotOutliveTheServer(t *testing.T) {
	t.Parallel()
	receiver := sinktest.StartReceiver(t, sinktest.Always(http.StatusOK))
	h := testbed.NewHotpath(t, oneSink(ownPackage(t), "echo", receiver.URL, `settings: {pin: "${PIN}"}`))
	h.Command.Env = append(h.Command.Env, "PIN=hush-hush")
	h.Start().Send(named("ann", "first"))
	awaitDelivery(h)
	request := receiver.Requests()[0]
	assert.Equal(t, "hush-hush", request.Header.Get("X-Pin"))
	assert.False(t, slices.ContainsFunc(gjson.Get(request.Body, "env").Array(), func(name gjson.Result) bool { return name.Str == "PIN" || name.Str == "HOME" }))

	children := childrenOf(h)
	require.Len(t, children, 1)
	read := func(name string) string {
		content, _ := os.ReadFile(filepath.Join("/proc", children[0], name))
		return string(content)
	}
	assert.NotContains(t, read("cmdline")+read("environ"), "hush")

	h.Send(named("ann", "spin"))
	ticks := func() int64 { return gjson.Parse(strings.Fields(read("stat"))[13]).Int() }
	before := ticks()
	h.WaitFor("the child to spin", func() bool { return ticks() > before+20 })
	h.Kill()
	testbed.WaitFor(t, "the child to end", func() bool { return read("cmdline") == "" })
}
