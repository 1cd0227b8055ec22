package operations

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"hotpath/internal/testbed"
)

// The files here say what releases have offered. Add to them at a release, and never take away.
const released = "e2e/operations/testdata/released/"

func requireStillOffered(t *testing.T, file string, offered []string) {
	t.Helper()
	promised := strings.Split(strings.TrimSpace(readFile(t, released+file)), "\n")
	require.Greater(t, len(promised), 30)
	missing := slices.DeleteFunc(promised, func(line string) bool { return slices.Contains(offered, line) })
	assert.Empty(t, missing, "a release had these")
}

var (
	commandInHelp = regexp.MustCompile(`(?m)^  ([a-z]+)  +[A-Z]`)
	flagInHelp    = regexp.MustCompile(`(?m)^  (?:(-\w), |    )(--[\w-]+)( \S)?`)
)

func TestReleasedCommandsAndFlagsRemain(t *testing.T) {
	binary := testbed.Build(t, "cmd/hotpath")
	help := func(args ...string) string {
		return testbed.Command{Args: slices.Concat([]string{binary}, args, []string{"--help"})}.Output(t)
	}
	var offered []string
	for _, command := range commandInHelp.FindAllStringSubmatch(help(), -1) {
		offered = append(offered, command[1])
		for _, flag := range flagInHelp.FindAllStringSubmatch(help(command[1]), -1) {
			value := ""
			if flag[3] != "" {
				value = " VALUE"
			}
			offered = append(offered, command[1]+" "+flag[2]+value)
			if flag[1] != "" {
				offered = append(offered, command[1]+" "+flag[1]+" is "+flag[2])
			}
		}
	}
	requireStillOffered(t, "commands.txt", offered)
}

func TestReleasedSettingsStillLoad(t *testing.T) {
	dir := t.TempDir()
	cert := testbed.WriteCert(t, dir)
	for _, name := range []string{"settings.yaml", "acme.yaml"} {
		file := testbed.WriteFile(t, dir, name, readFile(t, released+name))
		check := testbed.Command{Args: []string{testbed.Build(t, "cmd/hotpath"), "check", "-c", file}, Env: []string{"CERT=" + cert.CertFile, "KEY=" + cert.KeyFile}}
		assert.Contains(t, check.Output(t), "valid")
	}
}

// busyRig has had a little of everything, so that its reports leave out as little as they can.
func busyRig(t *testing.T) *rig {
	r := startRig(t, "")
	r.Send(testbed.Track("u1", "first"), `{"type":"track"}`)
	r.WaitFor("a delivery", func() bool { return r.Metric("hotpath_sink_delivered_events_total") > 0 })
	r.sinkDown.Store(true)
	r.Send(testbed.Track("u1", "second"))
	r.WaitFor("a failure", func() bool { return r.Metric("hotpath_sink_failures_total") > 0 })
	r.CLI("replay", "--sink", "hook", "--since", "1h").Output(t)
	testbed.Do(t, http.MethodPost, r.URL+"/v1/fetch/files", `{"keys":["binary","absent"]}`, fetchToken...)
	r.WaitFor("an example, a failure and some history", func() bool {
		testbed.Do(t, http.MethodGet, r.carveURL+"/differs", "")
		testbed.Do(t, http.MethodGet, r.carveURL+"/fails", "")
		routes := gjson.Get(testbed.Do(t, http.MethodGet, r.AdminURL+"/api/carve", "").Body, "routes")
		history := testbed.Do(t, http.MethodGet, r.AdminURL+"/api/console", "").Body
		return routes.Get("0.examples.0").Exists() && routes.Get("1.last_failure").IsObject() && gjson.Get(history, "routes.carve").Exists()
	})
	return r
}

var (
	metricType   = regexp.MustCompile(`(?m)^# TYPE (hotpath_\w+ \w+)$`)
	metricLabels = regexp.MustCompile(`(?m)^(hotpath_\w+)\{(.*)\} `)
)

func TestReleasedMetricsAndAdminFieldsRemain(t *testing.T) {
	r := busyRig(t)
	scraped := testbed.Do(t, http.MethodGet, r.AdminURL+"/metrics", "").Body
	var metrics []string
	for _, m := range metricType.FindAllStringSubmatch(scraped, -1) {
		metrics = append(metrics, m[1])
	}
	for _, m := range metricLabels.FindAllStringSubmatch(scraped, -1) {
		for _, label := range matcher.FindAllStringSubmatch(m[2], -1) {
			metrics = append(metrics, m[1]+" by "+label[1])
		}
	}
	requireStillOffered(t, "metrics.txt", metrics)

	var fields []string
	for _, path := range []string{"ingest", "ingest/recent", "sinks", "fetch", "live", "carve", "mounts", "console"} {
		reply := testbed.Do(t, http.MethodGet, r.AdminURL+"/api/"+path, "").Body
		fields = appendFields(fields, "/api/"+path+" $", gjson.Parse(reply))
	}
	requireStillOffered(t, "admin.txt", fields)
}

func appendFields(fields []string, path string, value gjson.Result) []string {
	if !value.IsArray() && !value.IsObject() {
		return append(fields, fmt.Sprintf("%s %T", path, value.Value()))
	}
	value.ForEach(func(key, inner gjson.Result) bool {
		step := "." + key.Str
		if value.IsArray() {
			step = "[]"
		}
		fields = appendFields(fields, path+step, inner)
		return true
	})
	return fields
}

func TestAProgramForTheReleasedGoAPIStillWorks(t *testing.T) {
	h := testbed.NewHotpath(t, "")
	h.Command.Args[0] = testbed.Build(t, released+"program")
	h.Start()
	assert.Equal(t, "4950", testbed.Do(t, http.MethodGet, h.URL+"/sum", "").Body)
}
