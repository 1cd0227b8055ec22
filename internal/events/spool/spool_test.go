package spool

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/platform/config"
	"hotpath/internal/platform/disk"
	"hotpath/internal/platform/disk/disktest"
)

// Segments hold 8 KiB under these settings.
var small = Config{MaxSize: 64 * config.KiB, RetainAge: time.Hour, RetainSize: config.GiB}

func tryOpen(fs disk.FS, c Config) (*Log, error) {
	return Open(Options{Config: c, FS: fs, Dir: "/spool", Log: slog.New(slog.DiscardHandler)})
}

func open(t testing.TB, fs disk.FS, c Config) *Log {
	t.Helper()
	l, err := tryOpen(fs, c)
	require.NoError(t, err)
	t.Cleanup(l.Close)
	return l
}

func add(l *Log, texts ...string) error {
	return l.Append(func(g *Group) {
		for _, text := range texts {
			g.Add(Record{Time: time.Now().UnixMilli(), Data: []byte(text)})
		}
	})
}

// addKiB adds n records, one at a time, each of which takes a KiB on the disk.
func addKiB(t *testing.T, l *Log, n int) (texts []string) {
	t.Helper()
	for i := range n {
		texts = append(texts, fmt.Sprintf("%-940d", i))
		require.NoError(t, add(l, texts[i]))
	}
	return texts
}

// readAll reads from the disk, not from the shared blocks.
func readAll(t testing.TB, l *Log, from Position) []string {
	t.Helper()
	texts, _ := readWithGaps(t, l, from)
	return texts
}

func readWithGaps(t testing.TB, l *Log, from Position) (texts []string, gaps []Gap) {
	t.Helper()
	l.shared.mu.Lock()
	l.shared.blocks, l.shared.size = nil, 0
	l.shared.mu.Unlock()
	head, _ := l.Head()
	for r := l.NewReader(from); ; {
		e, ok, err := r.Next(head)
		if gap, found := errors.AsType[*Gap](err); found {
			gaps = append(gaps, *gap)
			continue
		}
		require.NoError(t, err)
		if !ok {
			require.Equal(t, head, r.Position())
			return texts, gaps
		}
		texts = append(texts, string(e.Data))
	}
}

// noise does not compress.
func noise(size int) string {
	text := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(text)
	return string(text)
}

func headOf(l *Log) Position { head, _ := l.Head(); return head }

func failing(op, suffix string) func(string, string) error {
	return func(gotOp, name string) error {
		if gotOp == op && strings.HasSuffix(name, suffix) {
			return syscall.EIO
		}
		return nil
	}
}

func TestAcknowledgedRecordsSurviveAPowerLoss(t *testing.T) {
	fs := disktest.New()
	l := open(t, fs, small)
	want := addKiB(t, l, 30)

	after := open(t, fs.PowerLoss(nil), small)
	assert.Equal(t, want, readAll(t, after, Position{}))
	assert.Equal(t, l.ID(), after.ID())
	assert.EqualValues(t, 30, headOf(after).Seq)
	assert.Zero(t, after.Usage().Damaged)
}

func TestOneSyncCoversEveryoneWaiting(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fs := disktest.New()
		l := open(t, fs, *config.Defaults[Config]())
		var syncs atomic.Int32
		gate := make(chan struct{})
		fs.SetFault(func(op, name string) error {
			if op == "sync" && strings.HasSuffix(name, ".seg") {
				syncs.Add(1)
				<-gate
			}
			return nil
		})
		var writers sync.WaitGroup
		for range 1000 {
			writers.Go(func() { assert.NoError(t, add(l, "x")) })
		}
		synctest.Wait()
		assert.Empty(t, readAll(t, l, Position{}), "readers see nothing before the sync")

		close(gate)
		writers.Wait()
		assert.Len(t, readAll(t, l, Position{}), 1000)
		assert.LessOrEqual(t, syncs.Load(), int32(2))
	})
}

func TestAGroupIsAnsweredWhateverBecomesOfTheNext(t *testing.T) {
	for name, c := range map[string]struct {
		first string
		next  func(hung <-chan struct{}) error
	}{
		"its sync hangs":    {"x", func(hung <-chan struct{}) error { <-hung; return nil }},
		"its sync fails":    {"x", func(<-chan struct{}) error { return syscall.EIO }},
		"the spool is full": {noise(int(small.MaxSize)), func(<-chan struct{}) error { return nil }},
	} {
		synctest.Test(t, func(t *testing.T) {
			fs := disktest.New()
			l := open(t, fs, small)
			gate, hung := make(chan struct{}), make(chan struct{})
			defer close(hung)
			var syncs atomic.Int32
			fs.SetFault(func(op, name string) error {
				if op != "sync" || !strings.HasSuffix(name, ".seg") {
					return nil
				} else if syncs.Add(1) > 1 {
					return c.next(hung)
				}
				<-gate
				return nil
			})
			answer := make(chan error, 1)
			go func() { answer <- add(l, c.first) }()
			synctest.Wait()
			go func() { _ = add(l, "next") }()
			synctest.Wait()
			_, grown := l.Head()

			close(gate)
			synctest.Wait()
			require.Len(t, answer, 1, name)
			assert.NoError(t, <-answer, name)
			<-grown
		})
	}
}

// With one processor, a committer that does not yield runs as soon as one request has joined.
func TestGroupsStayLargeOnOneBusyCore(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	fs := disktest.New()
	l := open(t, fs, *config.Defaults[Config]())
	var syncs atomic.Int32
	fs.SetFault(func(op, _ string) error {
		if op == "sync" {
			syncs.Add(1)
		}
		return nil
	})
	const writers, each = 200, 20
	var all sync.WaitGroup
	for range writers {
		all.Go(func() {
			for range each {
				assert.NoError(t, add(l, "x"))
			}
		})
	}
	all.Wait()
	assert.Greater(t, writers*each/int(syncs.Load()), 10)
}

func TestAFailedSyncIsNeverTrusted(t *testing.T) {
	fs := disktest.New()
	l := open(t, fs, small)
	require.NoError(t, add(l, "before"))
	fs.SetFault(func(op, name string) error {
		return cmp.Or(failing("sync", ".seg")(op, name), failing("truncate", "")(op, name))
	})
	require.ErrorIs(t, add(l, "failed, and still in the file"), syscall.EIO)
	require.ErrorIs(t, l.Trouble(), syscall.EIO)

	fs.SetFault(nil)
	require.NoError(t, add(l, "after"))
	require.NoError(t, l.Trouble())
	for _, l := range []*Log{l, open(t, fs.PowerLoss(nil), small), open(t, fs, small)} {
		assert.Equal(t, []string{"before", "after"}, readAll(t, l, Position{}))
		assert.Zero(t, l.Usage().Damaged)
	}
}

func TestRecoveryWritesAgainWhatOnlyThePageCacheHolds(t *testing.T) {
	fs := disktest.New()
	l := open(t, fs, small)
	require.NoError(t, add(l, "synced"))
	fs.SetFault(func(op, _ string) error {
		if op == "write" || op == "free" {
			return nil
		}
		return syscall.EIO
	})
	require.Error(t, add(l, strings.Repeat("unsynced ", 20)))
	l.Close()

	fs.SetFault(nil)
	seen := readAll(t, open(t, fs, small), Position{})
	require.Len(t, seen, 2)
	assert.Equal(t, seen, readAll(t, open(t, fs.PowerLoss(nil), small), Position{}))
}

func TestWaitingForARecordInFlightSharesItsFate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fs := disktest.New()
		l := open(t, fs, small)
		require.NoError(t, add(l, "first"))
		verdict := make(chan error)
		fs.SetFault(func(op, name string) error {
			if op == "sync" && strings.HasSuffix(name, ".seg") {
				return <-verdict
			}
			return nil
		})
		var writers sync.WaitGroup
		for _, texts := range [][]string{{"original"}, nil, {"next group"}} {
			writers.Go(func() { assert.ErrorIs(t, add(l, texts...), syscall.EIO) })
			synctest.Wait()
		}
		verdict <- syscall.EIO
		writers.Wait()
		require.NoError(t, l.Append(func(g *Group) { assert.EqualValues(t, 1, g.NextSeq()) }))
	})
}

func TestIntakeStopsAtMaxSizeAndResumesByItself(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := open(t, disktest.New(), small)
		cursor, err := l.NewCursor("sink", Mark{})
		require.NoError(t, err)
		want := addKiB(t, l, 64)
		require.ErrorIs(t, add(l, "one more"), ErrFull)

		time.Sleep(2 * small.RetainAge)
		require.ErrorContains(t, l.Trouble(), "ingest.spool.max_size")
		require.Equal(t, want, readAll(t, l, Position{}), "no limit drops what is undelivered")

		require.NoError(t, cursor.Save(Mark{At: headOf(l)}))
		time.Sleep(2 * maintainEvery)
		require.NoError(t, l.Trouble())
		require.NoError(t, add(l, "one more"))
	})
}

func TestALowDiskStopsIntakeOnlyAfterDeliveredSegmentsHaveGone(t *testing.T) {
	fs, c := disktest.New(), small
	c.MinFree = 20 * config.KiB
	fs.SetCapacity(50 << 10)
	l := open(t, fs, c)
	cursor, err := l.NewCursor("sink", Mark{})
	require.NoError(t, err)
	for range 20 {
		addKiB(t, l, 5)
		require.NoError(t, cursor.Save(Mark{At: headOf(l)}))
	}
	for err == nil {
		err = add(l, strings.Repeat("x", 1000))
	}
	require.ErrorContains(t, err, "ingest.spool.min_free")

	fs.SetCapacity(0)
	assert.NoError(t, cursor.Save(Mark{At: headOf(l)}), "a cursor needs no room")
}

func TestDeliveredRecordsStayUntilALimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fs, c := disktest.New(), small
		c.RetainSize = 20 * config.KiB
		l := open(t, fs, c)
		cursor, err := l.NewCursor("sink", Mark{})
		require.NoError(t, err)
		all := addKiB(t, l, 40)
		require.NoError(t, cursor.Save(Mark{At: headOf(l)}))

		time.Sleep(59 * time.Minute)
		assert.Equal(t, all[24:], readAll(t, l, Position{}))
		time.Sleep(20 * time.Minute)
		assert.Empty(t, readAll(t, l, Position{}))
		assert.Zero(t, l.Usage().Damaged)
		assert.EqualValues(t, 40, headOf(open(t, fs.PowerLoss(nil), c)).Seq, "numbers go on")
	})
}

func TestSeeking(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := open(t, disktest.New(), small)
		addKiB(t, l, 20)
		time.Sleep(time.Second)
		middle := time.Now()
		later := addKiB(t, l, 20)

		assert.EqualValues(t, 20, l.BeforeTime(middle).Seq)
		recent := l.Recent(3000)
		assert.Equal(t, later[18:], readAll(t, l, recent))
		assert.Zero(t, l.Usage().Damaged)
	})
}
