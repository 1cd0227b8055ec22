// Package hosts_test does to the real binary what hosts do to a process.
package hosts_test

import (
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/testbed"
)

// bare is a hotpath command in an empty folder, with no settings but the given variables.
func bare(t *testing.T, command string, env ...string) testbed.Command {
	return testbed.Command{Args: []string{testbed.Build(t, "cmd/hotpath"), command}, Dir: t.TempDir(), Env: env}
}

func track(t *testing.T, address, key, id string) testbed.Response {
	return testbed.Do(t, http.MethodPost, "http://"+key+":@"+address+"/v1/track", testbed.Track("u", id))
}

func TestWithOnlyPortSetItIsHealthyAndSaysWhatEventsNeed(t *testing.T) {
	t.Parallel()
	address := testbed.FreeAddress(t)
	p := bare(t, "serve", "PORT="+testbed.Port(address)).Serve(t, address)
	for path, body := range map[string]string{"/ping": "pong", "/healthz": "ok", "/readyz": "ready"} {
		assert.Equal(t, body, testbed.Do(t, http.MethodGet, "http://"+address+path, "").Body)
	}
	refusal := track(t, address, "any", "m1")
	assert.Equal(t, http.StatusServiceUnavailable, refusal.Status)
	assert.Contains(t, refusal.Body, "HOTPATH_WRITE_KEYS")
	assert.Zero(t, p.Stop())
	assert.Regexp(t, `listening on (\[::\]|0\.0\.0\.0):`+testbed.Port(address), p.Output())
}

func TestOpenShiftsAddressWinsOverPort(t *testing.T) {
	t.Parallel()
	address := testbed.FreeAddress(t)
	command := bare(t, "serve", "OPENSHIFT_GO_IP=127.0.0.1", "OPENSHIFT_GO_PORT="+testbed.Port(address), "PORT="+testbed.Port(testbed.FreeAddress(t)))
	p := command.Serve(t, address)
	assert.Zero(t, p.Stop())
	assert.Contains(t, p.Output(), "listening on "+address)
}

func TestListenWinsOverWhatTheHostAssigns(t *testing.T) {
	t.Parallel()
	h := testbed.NewHotpath(t, "")
	h.Command.Env = []string{"PORT=" + testbed.Port(testbed.FreeAddress(t)), "OPENSHIFT_GO_PORT=" + testbed.Port(testbed.FreeAddress(t))}
	assert.Contains(t, h.Start().Output(), "listening on "+h.Address)
}

func TestAPortThatIsNoNumberIsAnError(t *testing.T) {
	t.Parallel()
	status, output := bare(t, "check", "PORT=eighty").Run(t)
	assert.Equal(t, 1, status)
	assert.Contains(t, output, "eighty")
}

func TestAHostThatLosesItsDiskGetsWarnings(t *testing.T) {
	t.Parallel()
	const (
		onDisk, onlyFolder, waitsForFolder = "with ack: disk", "events go only to a folder", "a 200 waits only for a folder"

		bucket, ackSinks = "HOTPATH_SINKS=lake=s3://bucket/events", "HOTPATH_ACK=sinks"
		optionalBucket   = `HOTPATH_CONFIG={ingest: {sinks: [{name: a, url: "file:///srv/events"}, {name: b, url: "s3://bucket/events", required: false, max_backlog: 1GiB}]}}`
	)
	for _, tc := range []struct{ env, want []string }{
		{nil, nil},
		{[]string{"DYNO=web.1"}, []string{onDisk, onlyFolder}},
		{[]string{"K_SERVICE=hotpath", bucket}, []string{"(Cloud Run) loses its disk on a restart, and " + onDisk}},
		{[]string{"CONTAINER_APP_NAME=hotpath", ackSinks}, []string{onlyFolder}},
		{[]string{"WEBSITE_SITE_NAME=hotpath", ackSinks, optionalBucket}, []string{waitsForFolder}},
		{[]string{"DYNO=web.1", ackSinks, bucket}, nil},
		{[]string{"DYNO=web.1", "HOTPATH_PERSISTENT_DISK=true"}, nil},
		{[]string{"DYNO=web.1", `HOTPATH_CONFIG={live: {documents: [{name: a, url: "file:///srv/a.json"}]}}`}, nil},
	} {
		output := bare(t, "check", tc.env...).Output(t)
		assert.Equal(t, len(tc.want), strings.Count(output, "warning:"), "%v:\n%s", tc.env, output)
		for _, want := range tc.want {
			assert.Contains(t, output, want, tc.env)
		}
	}
}

func TestTheWarningsDoNotStopAServerThatHasOnlyVariables(t *testing.T) {
	t.Parallel()
	address, data := testbed.FreeAddress(t), t.TempDir()
	p := bare(t, "serve", "DYNO=web.1", "PORT="+testbed.Port(address), "HOTPATH_WRITE_KEYS=web=KEY", "HOTPATH_DATA_DIR="+data).Serve(t, address)
	require.Equal(t, http.StatusOK, track(t, address, "KEY", "m1").Status)
	assert.Zero(t, p.Stop())
	assert.Regexp(t, `level=WARN msg="this host \(Heroku or Dokku\) loses its disk`, p.Output())
	assert.Equal(t, []string{"m1"}, testbed.MessageIDs(testbed.ArchiveLines(t, filepath.Join(data, "events"))))
}
