package deliver_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"
	"github.com/stretchr/testify/require"

	"hotpath/internal/events/deliver"
	"hotpath/internal/events/spool"
	"hotpath/internal/platform/config"
	"hotpath/internal/platform/disk/disktest"
	"hotpath/internal/platform/reload"
)

var errDown = errors.New("connection refused")

type node struct {
	*deliver.Service
	t     *testing.T
	fs    *disktest.FS
	spool *spool.Log

	registry *prometheus.Registry
	log      *logBuffer
	// crashed cuts the node off from its destinations, since its goroutines outlive a power loss.
	crashed atomic.Bool
}

func openSpool(t *testing.T, fs *disktest.FS) *node {
	log, err := spool.Open(spool.Options{Config: *config.Defaults[spool.Config](), FS: fs, Dir: "/spool", Log: slog.New(slog.DiscardHandler)})
	require.NoError(t, err)
	t.Cleanup(log.Close)
	return &node{t: t, fs: fs, spool: log}
}

func (n *node) options(destinations ...*destination) deliver.Options {
	n.registry, n.log = prometheus.NewRegistry(), new(logBuffer)
	return deliver.Options{
		Spool: n.spool, Sinks: n.targets(destinations...), FS: n.fs, ListFile: "/sinks.json", SetAsideDir: "/aside",
		Log: slog.New(slog.NewTextHandler(n.log, nil)), Registry: n.registry,
	}
}

func (n *node) start(ackSinks bool, destinations ...*destination) (err error) {
	o := n.options(destinations...)
	o.AckSinks = ackSinks
	n.Service, err = deliver.Start(o)
	if service := n.Service; err == nil {
		n.t.Cleanup(func() { service.Stop(n.t.Context()) })
	}
	return err
}

func start(t *testing.T, fs *disktest.FS, destinations ...*destination) *node {
	n := openSpool(t, fs)
	require.NoError(t, n.start(false, destinations...))
	return n
}

// crash returns the disk as a power loss would leave it.
func (n *node) crash() *disktest.FS {
	synctest.Wait()
	fs := n.fs.PowerLoss(nil)
	n.crashed.Store(true)
	over, cancel := context.WithCancel(n.t.Context())
	cancel()
	n.Stop(over)
	return fs
}

func (n *node) add(names ...string) {
	require.NoError(n.t, n.spool.Append(func(g *spool.Group) {
		for _, name := range names {
			g.Add(spool.Record{Time: time.Now().UnixMilli(), Data: fmt.Appendf(nil, `{"type":"track","event":%q,"messageId":"id-%[1]s"}`, name)})
		}
	}))
}

func inBubble(t *testing.T, name string, test func(*testing.T)) {
	t.Run(name, func(t *testing.T) { synctest.Test(t, test) })
}

func (n *node) replay(sink string, since time.Time) error {
	_, err := n.Replay(n.t.Context(), sink, deliver.ReplayRequest{Since: since})
	return err
}

func (n *node) reload(destinations ...*destination) {
	var change reload.Change
	require.NoError(n.t, n.Prepare(&change, n.targets(destinations...)))
	change.Commit()
}

func (n *node) status(sink string) deliver.Status {
	synctest.Wait()
	all := n.Status()
	i := slices.IndexFunc(all, func(s deliver.Status) bool { return s.Name == sink })
	require.GreaterOrEqual(n.t, i, 0, "there is no sink %s", sink)
	return all[i]
}

// metrics returns the value of each series of a sink.
func (n *node) metrics(sink string) map[string]float64 {
	synctest.Wait()
	families, err := n.registry.Gather()
	require.NoError(n.t, err)
	values := map[string]float64{}
	for _, family := range families {
		for _, m := range family.GetMetric() {
			if slices.ContainsFunc(m.GetLabel(), func(l *dto.LabelPair) bool { return l.GetName() == "sink" && l.GetValue() == sink }) {
				values[strings.TrimPrefix(family.GetName(), "hotpath_sink_")] += m.GetGauge().GetValue() + m.GetCounter().GetValue()
			}
		}
	}
	return values
}

// filesUnder returns the contents of the files that would outlast a power loss.
func (n *node) filesUnder(dir string) (contents []string) {
	synctest.Wait()
	for name, content := range n.fs.PowerLoss(nil).Files() {
		if strings.HasPrefix(name, dir) {
			contents = append(contents, string(content))
		}
	}
	return contents
}

type logBuffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *logBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *logBuffer) String() string {
	synctest.Wait()
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

// failUnder makes every change fail to the files whose names start with prefix.
func (n *node) failUnder(prefix string) {
	n.fs.SetFault(func(operation, name string) error {
		if strings.HasPrefix(name, prefix) && operation != "open" && operation != "read" {
			return errDown
		}
		return nil
	})
}
