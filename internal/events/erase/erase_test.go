package erase

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"hotpath/internal/events/erase/erased"
	"hotpath/internal/events/event"
	"hotpath/internal/events/ingest/rejected"
	"hotpath/internal/events/people"
	"hotpath/internal/events/spool"
	"hotpath/internal/platform/config"
	"hotpath/internal/platform/disk"
	"hotpath/internal/platform/disk/disktest"
	"hotpath/internal/testbed"
)

// A fakeNode has a spool and a list, and no sinks.
type fakeNode struct {
	options Options
	disk    *disktest.FS
	spool   spool.Readable
	list    *erased.Store
	// onApply runs before each Apply, and may refuse it or name busy sinks.
	onApply func() (busy []string, err error)
}

func newFakeNode(t *testing.T, lines ...string) *fakeNode {
	dir, quiet := t.TempDir(), slog.New(slog.DiscardHandler)
	n := &fakeNode{disk: disktest.New(), onApply: func() ([]string, error) { return nil, nil }}
	n.options = Options{
		Node: n, DataDir: dir, SpoolDir: dir, RejectedDir: filepath.Join(dir, "rejected"), SetAsideDir: filepath.Join(dir, "set-aside"),
		Forms: withHash, Placeholders: people.DefaultPlaceholders(), Wait: time.Minute, Waiting: func(string) {}, Log: quiet,
	}
	log, err := spool.Open(spool.Options{Config: *config.Defaults[spool.Config](), FS: n.disk, Dir: "/spool", Log: quiet})
	require.NoError(t, err)
	for _, line := range lines {
		require.NoError(t, log.Append(func(g *spool.Group) { g.Add(spool.Record{Data: []byte(line), Time: gjson.Get(line, "at").Int()}) }))
	}
	log.Close()
	n.spool, err = spool.OpenReadOnly(n.disk, "/spool", quiet)
	require.NoError(t, err)
	n.list, err = erased.Open(disk.OS, dir)
	require.NoError(t, err)
	return n
}

func (n *fakeNode) Apply(_ context.Context, changes *erased.List) (Applied, error) {
	busy, err := n.onApply()
	if err != nil {
		return Applied{}, err
	}
	files, err := rejected.Files(disk.OS, n.options.RejectedDir)
	return Applied{Busy: busy, RejectedFiles: files}, errors.Join(err, n.list.Merge(changes))
}

func (n *fakeNode) Search(ctx context.Context, search Search) (Found, error) {
	return SearchSpool(ctx, n.spool, search)
}

func (n *fakeNode) hides(line string) bool {
	return n.list.List().Hides(event.Line(line), time.Now().Add(time.Second).UnixMilli())
}

func (n *fakeNode) erase(t *testing.T, users ...string) (*Receipt, map[string]*Report) {
	receipt, err := Run(t.Context(), n.options, IDs{Users: users})
	require.NoError(t, err)
	byKind := map[string]*Report{}
	for _, report := range receipt.Places {
		byKind[report.Kind] = report
	}
	return receipt, byKind
}

const (
	onLaptop, onPhone = `{"anonymousId":"laptop"}`, `{"anonymousId":"phone"}`
	annOnLaptop       = `{"userId":"ann","anonymousId":"laptop"}`
	annOnPhone        = `{"reason":"r","body":{"userId":"ann","anonymousId":"phone"}}` + "\n"
	bobRejected       = `{"reason":"r","body":{"userId":"bob"}}` + "\n"
)

func TestADeviceThatOnePlaceRevealsIsErasedFromAll(t *testing.T) {
	n := newFakeNode(t, annOnLaptop, `{"userId":"#ann","anonymousId":"#laptop"}`, onPhone, `{"userId":"bob","anonymousId":"desktop"}`)
	file := testbed.WriteFile(t, n.options.RejectedDir, "1.jsonl", annOnPhone+bobRejected)
	aside := testbed.WriteFile(t, n.options.SetAsideDir, "hook/1.json", `{"event":`+onLaptop+`}`)

	for _, n.options.DryRun = range []bool{true, false} {
		require.FileExists(t, aside)
		require.True(t, n.list.List().IsEmpty())
		receipt, places := n.erase(t, "ann", "ann", "nobody")
		assert.True(t, receipt.Complete)
		assert.Equal(t, []int{2, 2}, []int{receipt.Users, receipt.Devices}, "a device and its hash are one")
		assert.Equal(t, []string{"nobody"}, receipt.NotFound)
		assert.Equal(t, []int64{3, 1, 1}, []int64{places["spool"].Events, places["rejected"].Events, places["set-aside"].Events})
	}
	assert.NoFileExists(t, aside)
	left, err := os.ReadFile(file)
	require.NoError(t, err)
	assert.Equal(t, bobRejected, string(left))
	assert.True(t, n.hides(onLaptop) && n.hides(onPhone))

	lifted, err := Lift(t.Context(), n.options, IDs{Users: []string{"ann", "bob"}})
	require.NoError(t, err)
	assert.Equal(t, 1, lifted)
	assert.False(t, n.hides(annOnLaptop) || n.hides(onPhone))
}

func TestNothingIsDeletedUntilItsDevicesAreOnTheList(t *testing.T) {
	n, calls := newFakeNode(t), 0
	testbed.WriteFile(t, n.options.RejectedDir, "1.jsonl", annOnPhone)
	n.onApply = func() ([]string, error) {
		calls++
		return nil, map[int]error{2: errors.New("the disk is full")}[calls]
	}
	_, err := Run(t.Context(), n.options, IDs{Users: []string{"ann"}})
	require.ErrorContains(t, err, "the disk is full")
	require.False(t, n.hides(onPhone))

	n.erase(t, "ann")
	assert.True(t, n.hides(onPhone), "the only event that names the device was still there")
}

func TestBusySinksAreWaitedFor(t *testing.T) {
	n, busy := newFakeNode(t), []string{"a", "b", "c"}
	n.onApply = func() ([]string, error) {
		busy = busy[1:]
		return busy, nil
	}
	receipt, _ := n.erase(t, "ann")
	assert.True(t, receipt.Complete)
	assert.Empty(t, busy)

	n.options.Wait, n.onApply = -1, func() ([]string, error) { return []string{"slow"}, nil }
	_, err := Load(t.Context(), n.options, n.list.List())
	assert.ErrorContains(t, err, `["slow"] are still writing`)
}

func TestDamageInAStoppedNodesSpoolIsNotCalledClean(t *testing.T) {
	n := newFakeNode(t, annOnLaptop, annOnLaptop)
	for name, content := range n.disk.Files() {
		if filepath.Ext(name) == ".seg" && len(content) > 100 {
			content[len(content)-1] ^= 1
			require.NoError(t, disk.WriteFile(n.disk, name, content))
		}
	}
	_, places := n.erase(t, "ann")
	assert.EqualValues(t, 1, places["spool"].Events)
	assert.Equal(t, Unreachable, places["spool/damaged"].Status)
}
