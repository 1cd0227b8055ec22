package disk_test

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/platform/disk"
	"hotpath/internal/platform/disk/disktest"
)

// slow makes one kind of operation take that long.
func slow(slowOp string, delay time.Duration) (*disktest.FS, *disk.TimeoutFS) {
	files := disktest.New()
	files.SetFault(func(op, _ string) error {
		if op == slowOp {
			time.Sleep(delay)
		}
		return nil
	})
	return files, disk.WithTimeout(files, time.Second)
}

func TestALateOperationCannotUndoALaterOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		files, timed := slow("remove", time.Minute)
		require.NoError(t, disk.WriteFile(timed, "/a", []byte("old")))
		began := time.Now()
		require.ErrorIs(t, timed.Remove("/a"), disk.ErrHung)
		require.ErrorIs(t, disk.WriteFile(timed, "/a", []byte("new")), disk.ErrHung)
		assert.Equal(t, time.Second, time.Since(began))

		time.Sleep(time.Minute)
		require.NoError(t, disk.WriteFile(timed, "/a", []byte("new")))
		assert.Equal(t, "new", string(files.Files()["/a"]))
	})
}

func TestALargeSyncGetsMoreTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, timed := slow("sync", 2500*time.Millisecond)
		require.NoError(t, disk.WriteFile(timed, "/large", make([]byte, 4<<20)))
		require.ErrorIs(t, disk.WriteFile(timed, "/small", make([]byte, 10)), disk.ErrHung)
		time.Sleep(time.Minute)
	})
}

func TestTheEndOfAContextGivesUpAnOperationAndStartsNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		files, timed := slow("mkdir", time.Minute)
		ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		defer cancel()
		began := time.Now()
		require.ErrorIs(t, timed.Until(ctx).Mkdir("/a"), disk.ErrHung)
		assert.Less(t, time.Since(began), time.Second)

		time.Sleep(time.Minute)
		require.ErrorIs(t, disk.WriteFile(timed.Until(ctx), "/b", nil), context.DeadlineExceeded)
		assert.Empty(t, files.Files())
	})
}

func TestAnOpenFileKnowsWhenItHasLostItsName(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("an open file cannot be removed")
	}
	name := filepath.Join(t.TempDir(), "a")
	file, err := disk.OS.Create(name)
	require.NoError(t, err)
	defer file.Close()
	require.NoError(t, file.CheckLinked())
	require.NoError(t, os.Remove(name))
	require.ErrorIs(t, file.CheckLinked(), fs.ErrNotExist)
	require.NoError(t, os.WriteFile(name, nil, 0o600))
	require.ErrorIs(t, file.CheckLinked(), fs.ErrNotExist, "another file has the name")
}
