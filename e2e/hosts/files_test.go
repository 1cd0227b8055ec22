package hosts_test

import (
	"net/http"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/goccy/go-yaml"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/testbed"
)

// These tests hold the files for hosts that cannot run here against the binary.

func read(t *testing.T, name string) string {
	text, err := os.ReadFile(testbed.Path(name))
	require.NoError(t, err)
	return string(text)
}

// at reads the value at a YAML path, such as $.spec.replicas.
func at[V any](t *testing.T, file, path string) (value V) {
	query, err := yaml.PathString(path)
	require.NoError(t, err)
	require.NoError(t, query.Read(strings.NewReader(read(t, file)), &value))
	return value
}

func TestTheProcfileWithAppJSONServesWithoutAWarning(t *testing.T) {
	t.Parallel()
	address := testbed.FreeAddress(t)
	env := []string{"DYNO=web.1", "PORT=" + testbed.Port(address)}
	answers := map[string]string{"HOTPATH_WRITE_KEYS": "web=KEY", "HOTPATH_SINKS": "lake=s3://bucket/events"}
	variables := at[map[string]map[string]string](t, "app.json", "$.env")
	for name, variable := range variables {
		require.NotEmpty(t, variable["value"]+answers[name], name)
		env = append(env, name+"="+variable["value"]+answers[name])
	}
	assert.DirExists(t, testbed.Path(variables["GO_INSTALL_PACKAGE_SPEC"]["value"]))

	arguments, ok := strings.CutPrefix(strings.TrimSpace(read(t, "Procfile")), "web: hotpath ")
	require.True(t, ok)
	p := bare(t, arguments, env...).Serve(t, address)
	assert.Equal(t, http.StatusUnauthorized, track(t, address, "wrong", "m1").Status)
	assert.Zero(t, p.Stop())
	assert.NotContains(t, p.Output(), "loses its disk")
}

func TestTheKubernetesWorkloadsFitTheImageAndTheServer(t *testing.T) {
	t.Parallel()
	image := regexp.MustCompile(`(?m)^ENV .*PORT=(\d+) HOTPATH_DATA_DIR=(\S+)`).FindStringSubmatch(read(t, "Dockerfile"))
	require.NotNil(t, image)
	const container = "$.spec.template.spec.containers[0]"
	for _, workload := range []string{"deploy/kubernetes/statefulset.yaml", "deploy/kubernetes-kafka/edge-deployment.yaml", "deploy/kubernetes-kafka/loader-deployment.yaml"} {
		assert.Equal(t, image[1], at[string](t, workload, container+".ports[0].containerPort"))
		assert.Equal(t, image[2], at[string](t, workload, container+".volumeMounts[0].mountPath"))

		file := path.Join(path.Dir(workload), path.Base(at[string](t, workload, container+".command[3]")))
		var waits struct {
			Drain    time.Duration `yaml:"drain_delay"`
			Shutdown time.Duration `yaml:"shutdown_timeout"`
		}
		require.NoError(t, yaml.Unmarshal([]byte(read(t, file)), &waits))
		assert.Less(t, (waits.Drain + waits.Shutdown).Seconds(), at[float64](t, workload, "$.spec.template.spec.terminationGracePeriodSeconds"))

		adminPort := at[string](t, workload, container+".ports[1].containerPort")
		service, hasPort := strings.CutSuffix(at[string](t, file, "$.peers[0]"), ":"+adminPort)
		assert.True(t, hasPort)
		assert.Contains(t, read(t, path.Join(path.Dir(workload), "service.yaml")), "name: "+strings.TrimPrefix(service, "dns+http://")+"\n")

		h := testbed.NewHotpath(t, strings.Replace(read(t, file), `admin_listen: ":`+adminPort+`"`, "", 1))
		h.Command.Env = []string{"ADMIN_TOKEN=a-token-for-the-test", "KAFKA_URL=kafka://" + testbed.FreeAddress(t) + "/events"}
		h.Process = h.Command.Serve(t, h.Address)
		for _, probe := range []string{"startupProbe", "readinessProbe", "livenessProbe"} {
			h.WaitFor(probe, func() bool {
				return testbed.Do(t, http.MethodGet, h.URL+at[string](t, workload, container+"."+probe+".httpGet.path"), "").Status == http.StatusOK
			})
		}
		h.Kill()
	}
}

func TestTheComposeFilesVariablesAreValidSettings(t *testing.T) {
	t.Parallel()
	var env []string
	for name, value := range at[map[string]string](t, "deploy/compose.yaml", "$.services.hotpath.environment") {
		env = append(env, name+"="+os.Expand(value, func(string) string { return "KEY" }))
	}
	assert.Contains(t, bare(t, "check", env...).Output(t), "valid")
}
