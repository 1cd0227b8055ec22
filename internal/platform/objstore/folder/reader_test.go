//go:build unix

package folder_test

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/platform/disk"
	"hotpath/internal/platform/objstore"
	"hotpath/internal/platform/objstore/folder"
	"hotpath/internal/platform/objstore/objstoretest"
	"hotpath/internal/testbed"
)

func TestAFolderKeepsTheContract(t *testing.T) {
	dir := t.TempDir()
	objstoretest.Run(t, objstoretest.Store{
		Streamer: folder.NewReader(dir), Writer: folder.NewWriter(disk.OS, dir, "test"),
		Replace: func(key, body string) { testbed.WriteFile(t, dir, key, body) },
	})
}

func readKey(t *testing.T, dir, key string) (*objstore.Object, error) {
	return folder.NewReader(dir).Get(t.Context(), key, objstore.GetOptions{MaxSize: 100})
}

func TestLinksAreFollowedOnlyWithinTheFolder(t *testing.T) {
	outer := t.TempDir()
	dir := filepath.Join(outer, "store")
	secret := testbed.WriteFile(t, outer, "secret", "secret")
	testbed.WriteFile(t, dir, "a.json", "{}")
	for link, target := range map[string]string{"inside.json": "a.json", "relative": "../secret", "absolute": secret, "up": "..", "loop": "loop"} {
		require.NoError(t, os.Symlink(target, filepath.Join(dir, link)))
	}
	object, err := readKey(t, dir, "inside.json")
	require.NoError(t, err)
	assert.Equal(t, "application/json", object.ContentType)
	for _, key := range []string{"relative", "absolute", "up/secret", "loop"} {
		_, err := readKey(t, dir, key)
		require.ErrorIs(t, err, objstore.ErrInvalid, key)
		assert.NotContains(t, err.Error(), outer)
	}
}

func TestOnlyTheExactPathOfARegularFileIsAnObject(t *testing.T) {
	dir := t.TempDir()
	whole := testbed.WriteFile(t, dir, "a/b", "x")
	require.NoError(t, syscall.Mkfifo(filepath.Join(dir, "pipe"), 0o600))
	for _, key := range []string{"/a/b", "a//b", "a/./b", whole, "pipe"} {
		_, err := readKey(t, dir, key)
		assert.ErrorIs(t, err, objstore.ErrMissing, key)
	}
}

func TestAnAbsentFolderIsAFailureAndNotAMissingKey(t *testing.T) {
	_, err := readKey(t, filepath.Join(t.TempDir(), "unmounted"), "a")
	require.ErrorContains(t, err, "cannot open the store's folder")
	assert.NotErrorIs(t, err, objstore.ErrMissing)
}

func TestAFileThatIsRewrittenDuringAReadIsNotServedTorn(t *testing.T) {
	dir := t.TempDir()
	testbed.WriteFile(t, dir, "a", "short")
	_, err := folder.NewReader(dir).Get(t.Context(), "a", objstore.GetOptions{MaxSize: 100, Reserve: func(int64) error {
		testbed.WriteFile(t, dir, "a", "rather longer")
		return nil
	}})
	assert.ErrorContains(t, err, "changed while it was read")
}
