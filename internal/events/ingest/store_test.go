package ingest_test

import (
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/events/ingest"
	"hotpath/internal/events/ingest/store"
	"hotpath/internal/events/spool"
	"hotpath/internal/platform/disk"
	"hotpath/internal/platform/disk/disktest"
	"hotpath/internal/testbed"
)

func ackSinks(o *ingest.Options) { o.Ack = ingest.AckSinks }

func removeSegments(t *testing.T, fs *disktest.FS) {
	for name := range fs.Files() {
		if strings.HasSuffix(name, ".seg") {
			require.NoError(t, fs.Remove(name))
		}
	}
}

func TestNoEventIsAcknowledgedIntoADeletedSegment(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := start(t, disktest.New())
		require.Equal(t, http.StatusOK, n.send("before"))
		removeSegments(t, n.fs)
		require.Equal(t, http.StatusServiceUnavailable, n.send("after"))
		require.Equal(t, http.StatusOK, n.send("after"))

		restarted := start(t, n.fs.PowerLoss(nil))
		assert.Equal(t, []string{"before", "after"}, testbed.MessageIDs(restarted.finish(t)))
	})
}

// passingSinks get past every record, as real ones get past a gap.
type passingSinks struct{}

func (passingSinks) IsForgotten(uint64) bool           { return false }
func (passingSinks) Overlooks([]uint64, uint64) bool   { return false }
func (passingSinks) Down() error                       { return nil }
func (passingSinks) Await(uint64, time.Duration) error { return nil }

func TestALostEventIsNotAcknowledgedAndItsRetryIsNoDuplicate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := start(t, disktest.New(), ackSinks)
		local, err := store.NewLocal(n.options.Spool, n.options.DuplicateWindow, passingSinks{})
		require.NoError(t, err)
		put := func(id byte) (ticket uint64, isNew bool) {
			records := []spool.Record{{Tag: [16]byte{id}, Data: []byte(strings.Repeat("x", 3000))}} // fills a segment
			ticket, refusal := local.Put(records)
			require.Nil(t, refusal)
			return ticket, records[0].Data != nil
		}
		first, _ := put(1)
		put(2)
		removeSegments(t, n.fs) // The open one, with the second event, is restored.
		time.Sleep(11 * time.Second)
		assert.Equal(t, http.StatusServiceUnavailable, local.Await(first).Status)

		for id, wasLost := range map[byte]bool{1: true, 2: false} {
			retry, isNew := put(id)
			assert.Equal(t, wasLost, isNew)
			assert.Nil(t, local.Await(retry))
		}
	})
}

// freeze makes every change under dir hang until thaw, as fsfreeze does.
func freeze(fs *disktest.FS, dir string) (thaw func()) {
	thawed := make(chan struct{})
	fs.SetFault(func(op, name string) error {
		reads := op == "read" || op == "open" || op == "stat" || op == "list" || op == "free"
		if !reads && strings.HasPrefix(name, dir) {
			<-thawed
		}
		return nil
	})
	return func() { close(thawed) }
}

func TestAHungDiskGives503AndFailsReadinessUntilItAnswers(t *testing.T) {
	for _, dir := range []string{"/data/spool", "/data/events"} {
		synctest.Test(t, func(t *testing.T) {
			n := start(t, disktest.New(), ackSinks)
			require.Equal(t, http.StatusOK, n.send("before"))
			synctest.Wait()
			thaw := freeze(n.fs, dir)
			began := time.Now()
			require.Equal(t, http.StatusServiceUnavailable, n.send("during"), dir)
			time.Sleep(time.Second)
			require.Error(t, n.Ready(), dir)
			require.Equal(t, http.StatusServiceUnavailable, n.send("during"), dir)
			assert.LessOrEqual(t, time.Since(began), disk.Patience+time.Second, dir)

			time.Sleep(time.Hour)
			require.Error(t, n.Ready(), dir)
			thaw()
			time.Sleep(10 * time.Second)
			require.NoError(t, n.Ready(), dir)
			require.Equal(t, http.StatusOK, n.send("during"), dir)
			assert.Equal(t, []string{"before", "during"}, testbed.MessageIDs(n.finish(t)), dir)
		})
	}
}

func TestAnIdleNodeFindsItsDiskHungAndStillStops(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := start(t, disktest.New())
		defer freeze(n.fs, "/data")()
		time.Sleep(disk.Patience + 2*time.Second)
		require.ErrorContains(t, n.Ready(), "the disk does not answer")
		began := time.Now()
		n.stop(t.Context())
		assert.Zero(t, time.Since(began))
	})
}

func TestTheDuplicateWindowSaysHowFarBackItReaches(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		two := func(o *ingest.Options) { o.DuplicateWindow = 2 }
		covered := func(n *node) float64 {
			registry := prometheus.NewRegistry()
			n.store.RegisterMetrics(registry)
			families, err := registry.Gather()
			require.NoError(t, err)
			return families[0].GetMetric()[0].GetGauge().GetValue()
		}
		n := start(t, disktest.New(), two)
		assert.Zero(t, covered(n))
		for _, id := range []string{"a", "b", "c"} {
			require.Equal(t, http.StatusOK, n.send(id))
			time.Sleep(time.Minute)
		}
		assert.InDelta(t, 120, covered(n), 0)
		assert.InDelta(t, 120, covered(start(t, n.fs.PowerLoss(nil), two)), 0)
	})
}
