// Package rewritetest is how rewriting must behave on every store, and the means to kill it at any step.
package rewritetest

import (
	"context"
	"errors"
	"path"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/events/event"
	"hotpath/internal/events/sink/archive"
	"hotpath/internal/events/sink/archive/merge"
	"hotpath/internal/events/sink/archive/rewrite"
	"hotpath/internal/platform/objstore"
	"hotpath/internal/platform/objstore/objstoretest"
)

// A job is what a command does while it has the lease.
type job func(context.Context, *rewrite.Lease) error

func compact(ctx context.Context, lease *rewrite.Lease) error {
	_, err := merge.Compact(ctx, lease, merge.CompactOptions{Until: time.Now(), Merged: func(time.Time, merge.Compaction) {}})
	return err
}

func removeGone(ctx context.Context, lease *rewrite.Lease) error {
	_, err := lease.Remove(ctx, lease.All(ctx), func(line event.Line) bool {
		_, id := line.Identity()
		return string(id) == "gone"
	})
	return err
}

// foreignKey sorts behind the files of nodes and commands.
var foreignKey = archive.Partition(Hour) + "mine.jsonl.gz"

func fill(t *testing.T, store objstore.Store) {
	Put(t, store, NodeKey(Hour, 1, archive.JSONLines), "a", "gone", "b")
	Put(t, store, NodeKey(Hour, 2, archive.JSONLines), "gone")
	Put(t, store, NodeKey(Hour, 3, archive.JSONLines), "b", "c")
	Put(t, store, foreignKey, "foreign")
}

// Run checks rewriting on stores that newStore makes empty.
func Run(t *testing.T, newStore func(*testing.T) objstore.Store) {
	for name, test := range map[string]func(*testing.T, func(*testing.T) objstore.Store){
		"a compaction that is killed at any step is finished by the next": func(t *testing.T, newStore func(*testing.T) objstore.Store) {
			killAtEveryStep(t, newStore, compact, "a", "gone", "b", "c", "foreign")
		},
		"a removal that is killed at any step is finished by the next": func(t *testing.T, newStore func(*testing.T) objstore.Store) {
			killAtEveryStep(t, newStore, removeGone, "a", "b", "b", "c", "foreign")
		},
		"a holder that was given up for dead cannot bring back what was removed": cannotCommitLate,
		"a holder that is alive is waited for":                                   waitsForTheLiving,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, newStore)
		})
	}
}

// acquireForGood takes a lease that is never renewed within a test.
func acquireForGood(t *testing.T, store objstore.Store) (*rewrite.Lease, error) {
	a := &rewrite.Archive{Store: store, Format: archive.JSONLines}
	return a.Acquire(t.Context(), rewrite.Options{Command: "first", Expiry: time.Hour})
}

func killAtEveryStep(t *testing.T, newStore func(*testing.T) objstore.Store, work job, want ...string) {
	for step := 0; ; step++ {
		store := newStore(t)
		fill(t, store)
		mortal := KillAfter(store, step)
		lease, err := acquireForGood(t, mortal)
		if err == nil {
			err = errors.Join(work(t.Context(), lease), lease.Release())
		}
		require.Equal(t, mortal.Killed(), err != nil, "step %d: %v", step, err)
		require.Subset(t, IDs(t, store), want, "killed at step %d", step)

		next := Acquire(t, store, "next")
		require.NoError(t, work(t.Context(), next))
		require.NoError(t, next.Release())
		require.Equal(t, want, IDs(t, store), "after a kill at step %d", step)
		require.Empty(t, objstoretest.Keys(t, store, ".rewrite/staging/", ""), "step %d", step)
		require.Contains(t, objstoretest.Download(t, store, ".rewrite/manifests/dt=2021-06-01/hour=10.json"), path.Base(NodeKey(Hour, 2, archive.JSONLines)))
		if !mortal.Killed() {
			require.Greater(t, step, 15)
			return
		}
	}
}

func cannotCommitLate(t *testing.T, newStore func(*testing.T) objstore.Store) {
	store := newStore(t)
	fill(t, store)
	paused, err := acquireForGood(t, store)
	require.NoError(t, err)
	next := Acquire(t, store, "erase")
	require.NoError(t, removeGone(t.Context(), next))
	require.NoError(t, next.Release())

	staged, err := paused.Stage(t.Context(), paused.NewKey(Hour, archive.JSONLines), func(e archive.Encoder) error { return e.Add(event.Line(Event("gone"))) })
	require.NoError(t, err)
	assert.ErrorIs(t, paused.Commit(t.Context(), rewrite.Change{Add: []rewrite.Staged{staged}}), rewrite.ErrLeaseLost)
	assert.ErrorIs(t, paused.Release(), rewrite.ErrLeaseLost)
	Acquire(t, store, "later")
	assert.NotContains(t, IDs(t, store), "gone")
	assert.Empty(t, objstoretest.Keys(t, store, ".rewrite/staging/", ""))
}

func waitsForTheLiving(t *testing.T, newStore func(*testing.T) objstore.Store) {
	a := &rewrite.Archive{Store: newStore(t)}
	first := Acquire(t, a.Store, "import")
	_, err := a.Acquire(t.Context(), rewrite.Options{Command: "compact", Expiry: time.Hour})
	require.ErrorContains(t, err, "`hotpath import` (process")

	release := func(rewrite.Holder) { assert.NoError(t, first.Release()) }
	second, err := a.Acquire(t.Context(), rewrite.Options{Command: "compact", Expiry: time.Hour, Wait: time.Minute, Waiting: release})
	require.NoError(t, err)
	require.NoError(t, second.Release())
}
