package ingest_test

import (
	"cmp"
	"fmt"
	iofs "io/fs"
	"math/rand/v2"
	"net/http"
	"os"
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/events/ingest"
	"hotpath/internal/platform/disk"
	"hotpath/internal/platform/disk/disktest"
	"hotpath/internal/testbed"
)

// A history is a client's batches across the lives of a server. As SDKs do, it sends a batch again
// until it is acknowledged.
type history struct {
	t       *testing.T
	batches [][]string
	acked   []atomic.Bool
	// earlier has the events that were in the spool at the start.
	earlier []string
}

func newHistory(t *testing.T, batches int) *history {
	h := &history{t: t, acked: make([]atomic.Bool, batches)}
	for b := range batches {
		h.batches = append(h.batches, []string{fmt.Sprint(b, "a"), fmt.Sprint(b, "b"), fmt.Sprint(b, "c")})
	}
	return h
}

// live runs the server once. Two clients send every unacknowledged batch at about the same time.
func (h *history) live(fs *disktest.FS, dead func() bool) {
	n, err := tryStart(h.t, fs)
	if err != nil {
		return
	}
	var clients sync.WaitGroup
	for range 2 {
		clients.Go(func() {
			for b, ids := range h.batches {
				if h.acked[b].Load() {
					continue
				}
				status := n.send(ids...)
				assert.Contains(h.t, []int{http.StatusOK, http.StatusServiceUnavailable}, status)
				if status == http.StatusOK && !dead() {
					h.acked[b].Store(true)
				}
				time.Sleep(400 * time.Millisecond)
			}
		})
	}
	clients.Wait()
	n.stop(h.t.Context())
	time.Sleep(hang) // The operations of a process end before its successor starts.
}

// verify lets a healthy server finish the work, and wants every event in the archive exactly once.
func (h *history) verify(fs *disktest.FS, scenario string) {
	h.live(fs, func() bool { return false })
	for b := range h.acked {
		require.True(h.t, h.acked[b].Load(), scenario)
	}
	require.ElementsMatch(h.t, append(slices.Concat(h.batches...), h.earlier...), testbed.MessageIDs(archived(h.t, fs.PowerLoss(nil))), scenario)
}

// liveUntil ends the server's life just before its op-th disk operation, by a power loss or else by
// a kill, which spares the page cache. It returns the disk, and false if the life was shorter.
func (h *history) liveUntil(fs *disktest.FS, op int64, powerLoss *rand.Rand, earlier func(op int64) error) (*disktest.FS, bool) {
	var count atomic.Int64
	var dead atomic.Bool
	fs.SetFault(func(string, string) error {
		now := count.Add(1)
		if now >= op {
			dead.Store(true)
			return syscall.EIO
		}
		return earlier(now)
	})
	h.live(fs, dead.Load)
	fs.SetFault(nil)
	if powerLoss != nil {
		fs = fs.PowerLoss(powerLoss)
	}
	return fs, dead.Load()
}

func healthy(int64) error { return nil }

// eachOperation runs a scenario for one disk operation after another, until there are no more.
func eachOperation(t *testing.T, scenario func(t *testing.T, op int64) (reached bool)) {
	t.Parallel()
	op := int64(1)
	for reached := true; reached && !t.Failed(); op++ {
		synctest.Test(t, func(t *testing.T) { reached = scenario(t, op) })
		if testing.Short() {
			op += 22
		}
	}
	assert.Greater(t, op, int64(150), "the history is too short to mean much")
}

func TestPowerLossAtEachDiskOperation(t *testing.T) {
	eachOperation(t, func(t *testing.T, op int64) bool {
		h := newHistory(t, 10)
		fs, reached := h.liveUntil(disktest.New(), op, rand.New(rand.NewPCG(uint64(op), 0)), healthy)
		h.verify(fs, fmt.Sprint("power loss at operation ", op))
		return reached
	})
}

// hang is long enough for an operation to be given up.
const hang = disk.Patience + 2*time.Second

func TestFaultsOfEachDiskOperation(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]func() error{
		"an I/O error":           func() error { return syscall.EIO },
		"a passing ENOENT":       func() error { return syscall.ENOENT },
		"a hang, then success":   func() error { time.Sleep(hang); return nil },
		"a hang, then a failure": func() error { time.Sleep(hang); return syscall.EIO },
	} {
		t.Run(name, func(t *testing.T) {
			eachOperation(t, func(t *testing.T, op int64) bool {
				var reached atomic.Bool
				h := newHistory(t, 10)
				fs, _ := h.liveUntil(disktest.New(), 1<<62, rand.New(rand.NewPCG(uint64(op), 1)), func(now int64) error {
					if now != op {
						return nil
					}
					reached.Store(true)
					return fault()
				})
				h.verify(fs, fmt.Sprint(name, " at operation ", op))
				return reached.Load()
			})
		})
	}
}

// format1 is the data folder of e2e/ingest, with its backlog, promised file and replay.
func format1(t *testing.T) *disktest.FS {
	fs, fixture := disktest.New(), os.DirFS(testbed.Path("e2e/ingest/testdata/format-1"))
	require.NoError(t, iofs.WalkDir(fixture, "spool", func(name string, entry iofs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return cmp.Or(err, disk.MkdirAll(fs, "/data/"+name))
		}
		content, err := iofs.ReadFile(fixture, name)
		return cmp.Or(err, disk.Replace(fs, "/data/"+name, content))
	}))
	return fs
}

func TestPowerLossAtEachOperationOfTheUpgradeFromFormat1(t *testing.T) {
	eachOperation(t, func(t *testing.T, op int64) bool {
		h := newHistory(t, 4)
		h.earlier = []string{"replayed", "a", "b", "c"}
		fs, reached := h.liveUntil(format1(t), op, rand.New(rand.NewPCG(uint64(op), 3)), healthy)

		n := start(t, fs, func(o *ingest.Options) { o.Sources = []ingest.Source{{Name: "web", WriteKey: "key"}} })
		repeat := `{"writeKey":"key","batch":[` + testbed.Track("u", "c") + "]}"
		require.Equal(t, http.StatusOK, n.post("/v1/batch", repeat).Status)
		require.Zero(t, n.options.Spool.Usage().Damaged)
		n.kill()
		h.verify(fs, fmt.Sprint("power loss at operation ", op))
		return reached
	})
}

// Each seed is several lives on a flaky disk that end in kills and power losses, some of them
// during recovery, while the operator moves published files away.
func TestManyBadLives(t *testing.T) {
	t.Parallel()
	for seed := range uint64(map[bool]int{true: 8, false: 500}[testing.Short()]) {
		synctest.Test(t, func(t *testing.T) {
			rng, h, fs := rand.New(rand.NewPCG(seed, 2)), newHistory(t, 12), disktest.New()
			for life := range 8 {
				flaky := []int64{rng.Int64N(200), rng.Int64N(200), rng.Int64N(200)}
				fs, _ = h.liveUntil(fs, 1+rng.Int64N(200), []*rand.Rand{nil, rng}[rng.IntN(2)], func(op int64) error {
					if slices.Contains(flaky, op) || slices.Contains(flaky, op-1) {
						return syscall.EIO
					}
					return nil
				})
				moveAway(t, fs, fmt.Sprint("/moved/", life))
			}
			h.verify(fs, fmt.Sprint("seed ", seed))
		})
	}
}

func moveAway(t *testing.T, fs *disktest.FS, dir string) {
	require.NoError(t, disk.MkdirAll(fs, dir))
	for _, name := range archiveFiles(fs) {
		if strings.HasPrefix(name, "/data/") {
			require.NoError(t, fs.Rename(name, path.Join(dir, path.Base(name))))
		}
	}
	require.NoError(t, fs.SyncDir(dir))
}

func TestAFullDiskGives503AndServiceResumesByItself(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := start(t, disktest.New())
		require.Equal(t, http.StatusOK, n.send("before"))
		n.fs.SetCapacity(0)
		for range 3 {
			reply := n.post("/v1/batch", testbed.Batch(testbed.Track("u", "during")))
			assert.Equal(t, http.StatusServiceUnavailable, reply.Status)
			assert.Contains(t, string(reply.Body), "no space left")
			assert.NotContains(t, string(reply.Body), "/data")
			time.Sleep(time.Minute)
			require.Error(t, n.Ready())
		}

		n.fs.SetCapacity(1 << 30)
		time.Sleep(2 * time.Second)
		require.NoError(t, n.Ready())
		require.Equal(t, http.StatusOK, n.send("during", "after"))
		assert.Equal(t, []string{"before", "during", "after"}, testbed.MessageIDs(n.finish(t)))
	})
}

func TestAckSinks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := start(t, disktest.New(), func(o *ingest.Options) { o.Ack, o.AckTimeout = ingest.AckSinks, time.Second })
		require.Equal(t, http.StatusOK, n.send("a"))
		require.Len(t, archived(t, n.fs.PowerLoss(nil)), 1, "the 200 waited for the archive")

		verdict := make(chan error)
		n.fs.SetFault(func(_, name string) error {
			if strings.HasSuffix(name, ".part") {
				return <-verdict
			}
			return nil
		})
		for range 2 {
			assert.Contains(t, string(n.post("/v1/batch", testbed.Batch(testbed.Track("u", "b"))).Body), "sink_timeout", "a repeat waits for the same sink")
		}
		assert.Equal(t, http.StatusOK, n.send("a"), "a repeat of what was delivered need not")

		verdict <- syscall.EIO
		verdict <- nil // to the clean-up
		synctest.Wait()
		assert.Contains(t, string(n.post("/v1/batch", testbed.Batch(testbed.Track("u", "never spooled"))).Body), "sink_down")
		require.Error(t, n.Ready())

		close(verdict)
		time.Sleep(time.Second)
		assert.Equal(t, http.StatusOK, n.send("b"))
		assert.Equal(t, []string{"a", "b"}, testbed.MessageIDs(n.finish(t)))
	})
}

func TestAStagedFileThatIsTakenAwayIsWrittenAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n, thefts := start(t, disktest.New()), 0
		n.fs.SetFault(func(op, _ string) error {
			for name := range n.fs.Files() {
				if op == "rename" && strings.HasSuffix(name, ".part") && thefts < 3 {
					thefts++
					return n.fs.Remove(name)
				}
			}
			return nil
		})
		require.Equal(t, http.StatusOK, n.send("a"))
		assert.Equal(t, []string{"a"}, testbed.MessageIDs(n.finish(t)))
		assert.Equal(t, 3, thefts)
	})
}
