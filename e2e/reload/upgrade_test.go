//go:build unix

package reload

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"hotpath/internal/testbed"
)

// A site is carve and ingest under load, run from a link to the binary that a test can replace.
type site struct {
	*testbed.Hotpath
	t        *testing.T
	settings string
	program  string
	load     *testbed.StrictLoad
}

func startSite(t *testing.T, ingest string) *site {
	monolith := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = io.Copy(w, r.Body) }))
	t.Cleanup(monolith.Close)
	carve := testbed.FreeAddress(t)
	s := &site{t: t, settings: fmt.Sprintf("%s\ncarve: {listen: %q, monolith: %q}", ingest, carve, monolith.URL)}
	s.Hotpath = testbed.NewHotpath(t, s.settings)
	s.program = filepath.Join(t.TempDir(), "hotpath")
	require.NoError(t, os.Symlink(s.Command.Args[0], s.program))
	s.Command.Args[0] = s.program
	s.Start()

	s.load = testbed.NewStrictLoad(t)
	for _, keepAlive := range []bool{true, false} {
		s.load.Events(testbed.NewClient(keepAlive), s.URL)
		s.load.Requests(testbed.NewClient(keepAlive), http.MethodPost, "http://"+carve+"/cart", "{}")
		s.load.Requests(testbed.NewClient(keepAlive), http.MethodGet, s.URL+"/readyz/ingest", "")
	}
	s.load.WaitForMore(3)
	return s
}

// install puts a shell script in the binary's place. $REAL is the binary.
func (s *site) install(script string) {
	require.NoError(s.t, os.Remove(s.program))
	text := fmt.Sprintf("#!/bin/sh\nREAL=%q\n%s\n", testbed.Build(s.t, "cmd/hotpath"), script)
	require.NoError(s.t, os.WriteFile(s.program, []byte(text), 0o755))
}

// finish requires that no request failed, and that each acknowledged event was archived and counted once.
func (s *site) finish(also ...string) {
	s.load.WaitForMore(3)
	acked, failures := s.load.Stop()
	var counted int64
	for _, n := range gjson.Get(testbed.Do(s.t, http.MethodGet, s.AdminURL+"/api/catalog", "").Body, "events.#.count").Array() {
		counted += n.Int()
	}
	s.StopServing()
	require.Empty(s.t, failures)
	require.EqualValues(s.t, len(acked)+len(also), counted, "in the catalog")
	archived := testbed.MessageIDs(s.Archived())
	require.Equal(s.t, slices.Sorted(slices.Values(slices.Concat(acked, also))), slices.Sorted(slices.Values(archived)))
}

func TestUpgradesUnderLoadFailNoRequestAndArchiveEachEventOnce(t *testing.T) {
	for _, ack := range []string{"disk", "sinks"} {
		t.Run(ack, func(t *testing.T) {
			t.Parallel()
			s := startSite(t, "ingest: {ack_timeout: 1m, ack: "+ack+"}")
			for range 3 {
				require.Empty(t, s.Upgrade())
				s.load.WaitForMore(2)
			}
			assert.Zero(t, s.Wait(), "the first process must exit cleanly")
			assert.Contains(t, s.CLI("status").Output(t), "archive", "it must leave its successor's address alone")
			assert.Contains(t, s.CLI("status").Output(t), "note: This process took over in an upgrade")
			s.finish()
		})
	}
}

func TestAnUploadThatOutlastsTheUpgradeFinishesOnTheOldProcess(t *testing.T) {
	t.Parallel()
	s := startSite(t, "shutdown_timeout: 3m\nbody_timeout: 3m\ningest:")
	s.Send(testbed.Track("u", "before"))
	conn, err := net.Dial("tcp", s.Address)
	require.NoError(t, err)
	defer conn.Close()
	body := testbed.Batch(testbed.Track("u", "slow"), testbed.Track("u", "before"))
	fmt.Fprintf(conn, "POST /v1/batch HTTP/1.1\r\nHost: x\r\nContent-Length: %d\r\n\r\n%s", len(body), body[:30])
	s.load.WaitForMore(3) // Connections are accepted in order.

	require.Empty(t, s.Upgrade())
	require.False(t, s.Exited())
	fmt.Fprint(conn, body[30:])
	reply, err := io.ReadAll(conn)
	require.NoError(t, err)
	assert.Contains(t, string(reply), "200 OK")
	assert.Zero(t, s.Wait())
	s.finish("before", "slow")
}

func TestTheOldProcessCarriesOnWhenTheNewOneFails(t *testing.T) {
	t.Parallel()
	s := startSite(t, "ingest:")

	s.Configure(s.settings + "\nlisen: x")
	assert.Contains(t, s.Upgrade(), "unknown setting")
	s.Configure(s.settings)

	s.install("exit 0")
	assert.Contains(t, s.Upgrade(), "ended before it was ready")

	// This one takes the data folder, and dies before it is ready.
	s.install(`echo '{"step":"folder","text":"'"$PWD"'/data"}' >&3; read -r answer <&3; exit 3`)
	assert.Contains(t, s.Upgrade(), "exit status 3")
	s.load.WaitForMore(3)

	// And this one opens the spool, and then cannot open a sink.
	s.install(`AWS_REGION= AWS_ENDPOINT_URL= exec "$REAL" "$@"`)
	s.Configure(strings.Replace(s.settings, "ingest:", `ingest: {sinks: [{name: archive, url: "s3://bucket/events"}]}`, 1))
	assert.Contains(t, s.Upgrade(), "no AWS region")
	s.Configure(s.settings)

	assert.Equal(t, 1.0, s.Metric("hotpath_last_upgrade_failed"))
	assert.Equal(t, 1.0, s.Metric(`hotpath_health_problem{check="ReloadFailed",part="server",subject="upgrade"}`))
	status := testbed.Do(t, http.MethodGet, s.AdminURL+"/api/server", "").Body
	assert.EqualValues(t, s.PID(), gjson.Get(status, "pid").Int())
	assert.Contains(t, s.CLI("status").Output(t), "archive")

	require.Empty(t, s.Upgrade(), "a later upgrade must still work")
	s.finish()
}

func TestTheNewProcessReadsDotEnvAfreshAndSystemdLearnsOfIt(t *testing.T) {
	t.Parallel()
	dir, err := os.MkdirTemp("", "notify") // A socket's path must be short.
	require.NoError(t, err)
	defer os.RemoveAll(dir)
	systemd, err := net.ListenPacket("unixgram", filepath.Join(dir, "socket"))
	require.NoError(t, err)
	defer systemd.Close()
	hear := func() string {
		buffer := make([]byte, 100)
		n, _, err := systemd.ReadFrom(buffer)
		require.NoError(t, err)
		return string(buffer[:n])
	}

	h := testbed.NewHotpath(t, `ingest: {sources: [{name: a, write_key: "${FROM_FILE}"}, {name: b, write_key: "${FROM_HOST}"}]}`)
	h.Command.Env = []string{"FROM_HOST=host", "NOTIFY_SOCKET=" + systemd.LocalAddr().String()}
	testbed.WriteFile(t, h.Command.Dir, ".env", "FROM_FILE=old\nFROM_HOST=file")
	h.Start()
	assert.Equal(t, "READY=1", hear())

	testbed.WriteFile(t, h.Command.Dir, ".env", "FROM_FILE=new\nFROM_HOST=file")
	require.Empty(t, h.Upgrade())
	assert.Equal(t, fmt.Sprint("MAINPID=", h.Serving().Pid), hear())
	assert.Zero(t, h.Wait())
	for key, want := range map[string]int{"new": 200, "host": 200, "old": 401, "file": 401} {
		body := strings.Replace(testbed.Batch(testbed.Track("u", key)), "test-key", key, 1)
		assert.Equal(t, want, testbed.Do(t, http.MethodPost, h.URL+"/v1/batch", body).Status, key)
	}
	h.StopServing()
	assert.Equal(t, "STOPPING=1", hear(), "only the last process may say that the service stops")
}
