//go:build integration

// Package hosts_test installs Hotpath as its users do, and runs it outside the checkout.
package hosts_test

import (
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/testbed"
)

// takesAnEvent runs the main job with a command that starts the server and archives under data.
func takesAnEvent(t *testing.T, serve testbed.Command, address, data string) {
	serve.Env = append(serve.Env, "HOTPATH_DATA_DIR="+data, "HOTPATH_WRITE_KEYS=web=KEY")
	p := serve.Serve(t, address)
	require.Equal(t, http.StatusOK, testbed.Do(t, http.MethodPost, "http://KEY:@"+address+"/v1/track", testbed.Track("u", "m1")).Status)
	require.Zero(t, p.Stop())
	assert.Equal(t, []string{"m1"}, testbed.MessageIDs(testbed.ArchiveLines(t, filepath.Join(data, "events"))))
	assert.NotContains(t, p.Output(), "level=WARN")
}

func output(t *testing.T, args ...string) string {
	return testbed.Command{Args: args, Dir: testbed.Path(".")}.Output(t)
}

func read(t *testing.T, path ...string) string {
	text, err := os.ReadFile(filepath.Join(path...))
	require.NoError(t, err)
	return string(text)
}

// buildDeb runs the release settings for this machine's target alone. It leaves out -trimpath and
// CGO_ENABLED=0, with either of which every package would be compiled afresh.
func buildDeb(t *testing.T) string {
	goreleaser, dir := testbed.Tool(t, "goreleaser"), t.TempDir()
	output(t, goreleaser, "check")

	var settings map[string]any
	require.NoError(t, yaml.Unmarshal([]byte(read(t, testbed.Path(".goreleaser.yaml"))), &settings))
	build := settings["builds"].([]any)[0].(map[string]any)
	settings["builds"] = []any{map[string]any{"main": build["main"], "ldflags": build["ldflags"], "goos": []string{"linux"}, "goarch": []string{runtime.GOARCH}}}
	settings["archives"] = []any{map[string]any{"formats": []string{"none"}}}
	settings["snapshot"] = map[string]any{"version_template": "1.2.3"}
	settings["dist"] = filepath.Join(dir, "dist")
	text, err := yaml.Marshal(settings)
	require.NoError(t, err)

	release := []string{goreleaser, "release", "--snapshot", "--config", testbed.WriteFile(t, dir, "goreleaser.yaml", string(text))}
	testbed.Command{Args: release, Dir: testbed.Path("."), Patience: testbed.BuildPatience}.Output(t)
	return filepath.Join(dir, "dist", "hotpath_1.2.3_"+runtime.GOARCH+".deb")
}

func TestTheDebHoldsAWorkingService(t *testing.T) {
	t.Parallel()
	dpkg, root := testbed.Tool(t, "dpkg-deb"), t.TempDir()
	output(t, dpkg, "--raw-extract", buildDeb(t), root)
	assert.Equal(t, "/etc/hotpath/hotpath.yaml", strings.TrimSpace(read(t, root, "DEBIAN/conffiles")))
	for _, script := range []string{"postinst", "prerm", "postrm"} {
		assert.Equal(t, read(t, testbed.Path("deploy/debian"), script), read(t, root, "DEBIAN", script))
	}
	assert.Contains(t, output(t, root+"/usr/bin/hotpath", "version"), "hotpath 1.2.3 ")

	const unit = "/usr/lib/systemd/system/hotpath.service"
	output(t, testbed.Tool(t, "systemd-analyze"), "security", "--offline=true", "--threshold=20", root+unit)

	// The unit's own command, under root and on a free port.
	start := regexp.MustCompile(`(?m)^ExecStart=(.*)`).FindStringSubmatch(read(t, root, unit))
	require.NotNil(t, start)
	address := testbed.FreeAddress(t)
	testbed.WriteFile(t, root, "etc/hotpath/hotpath.yaml", strings.Replace(read(t, root, "etc/hotpath/hotpath.yaml"), "127.0.0.1:8080", address, 1))
	args := strings.Fields(strings.ReplaceAll(" "+start[1], " /", " "+root+"/"))
	takesAnEvent(t, testbed.Command{Args: args, Dir: root}, address, root+"/var/lib/hotpath")
}

func TestACloneInstallsWithGoAlone(t *testing.T) {
	t.Parallel()
	clone, bin := t.TempDir(), t.TempDir()
	output(t, testbed.Tool(t, "git"), "clone", "--quiet", "--depth=1", "file://"+testbed.Path("."), clone)
	install := []string{"go", "install", "-ldflags=-w", "./cmd/hotpath"}
	testbed.Command{Args: install, Dir: clone, Env: []string{"GOBIN=" + bin}, Patience: testbed.BuildPatience}.Output(t)
	require.NoError(t, os.RemoveAll(clone))

	address := testbed.FreeAddress(t)
	takesAnEvent(t, testbed.Command{Args: []string{bin + "/hotpath", "serve"}, Dir: bin, Env: []string{"HOTPATH_CONFIG=listen: " + address}}, address, t.TempDir())
}
