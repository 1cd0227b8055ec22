package erase

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/events/deliver"
	"hotpath/internal/events/erase/erased"
	"hotpath/internal/events/sink/archive"
	"hotpath/internal/platform/config"
	"hotpath/internal/testbed"
)

func TestALaterPushDoesNotMakeUpForOneThatFailed(t *testing.T) {
	dir, o := t.TempDir(), newFakeNode(t).options
	o.Sinks = []deliver.Config{{Name: "lake", URL: config.FileURL(dir), BackEnd: config.Defaults[archive.FolderConfig]()}}
	testbed.WriteFile(t, dir, ".rewrite/erased.list", "damaged")
	lists, err := o.openLists(t.Context())
	require.NoError(t, err)
	defer lists.close()
	change := lists.List().NewChange(time.Now(), o.Forms)
	change.Erase(erased.User, "ann")
	require.NoError(t, lists.Merge(change.List()))

	lists.push(t.Context())
	stored := filepath.Join(dir, ".rewrite", "erased.list")
	require.NoError(t, os.Remove(stored))
	lists.push(t.Context())
	assert.FileExists(t, stored)
	assert.ErrorContains(t, lists.failures(), "sink lake")
}
