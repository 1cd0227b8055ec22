//go:build integration

// Package actions tests the sink that runs Segment's destinations, on Node and the real package.
package actions

import (
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"hotpath/internal/app"
	"hotpath/internal/events/deliver"
	"hotpath/internal/events/sink/sinktest"
	"hotpath/internal/testbed"
)

var segmentsPackage = testbed.Path(".tools/actions/node_modules/@segment/action-destinations")

// ownPackage has the destinations in testdata, on Segment's real core.
func ownPackage(t *testing.T) string {
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS("testdata/package")))
	require.NoError(t, os.Symlink(testbed.Path(".tools/actions/node_modules"), filepath.Join(dir, "node_modules")))
	return dir
}

// oneSink always has an endpoint, so that nothing can leave this machine.
func oneSink(pkg, name, endpoint, more string) string {
	return fmt.Sprintf("ingest:\n  actions_package: %s\n  sinks:\n    - {name: out, url: 'actions://%s', endpoint: '%s', %s}", pkg, name, endpoint, more)
}

func load(t *testing.T, settings string) (*deliver.Config, error) {
	c, err := app.LoadAlone(testbed.WriteFile(t, t.TempDir(), "hotpath.yaml", "listen: 127.0.0.1:1\n"+settings))
	if err != nil {
		return nil, err
	}
	return &c.Ingest.Sinks[0], nil
}

func open(t *testing.T, settings *deliver.Config) *sinktest.Driver {
	opened, err := settings.Open(t.Context(), "test", slog.New(slog.DiscardHandler))
	require.NoError(t, err)
	t.Cleanup(opened.Close)
	return sinktest.Drive(opened)
}

func openEcho(t *testing.T, endpoint, more string) *sinktest.Driver {
	settings, err := load(t, oneSink(ownPackage(t), "echo", endpoint, more))
	require.NoError(t, err)
	return open(t, settings)
}

func named(user, name string) string {
	return fmt.Sprintf(`{"type":"track","userId":%q,"event":%q,"messageId":%[2]q}`, user, name)
}

func awaitDelivery(h *testbed.Hotpath) {
	h.WaitFor("the backlog to drain", func() bool { return h.Metric("hotpath_sink_backlog_events") == 0 })
}

func setAside(t *testing.T, h *testbed.Hotpath, sink string) (contents []string) {
	files, err := filepath.Glob(filepath.Join(h.Command.Dir, "data/set-aside", sink, "*.json"))
	require.NoError(t, err)
	for _, file := range files {
		content, err := os.ReadFile(file)
		require.NoError(t, err)
		contents = append(contents, string(content))
	}
	return contents
}
