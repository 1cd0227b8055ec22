package node_test

import (
	"log/slog"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/events/deliver"
	"hotpath/internal/events/erase"
	"hotpath/internal/events/erase/erased"
	"hotpath/internal/events/node"
	"hotpath/internal/events/sink"
	"hotpath/internal/events/sink/archive"
	"hotpath/internal/events/sink/sinktest"
	"hotpath/internal/events/spool"
	"hotpath/internal/platform/config"
	"hotpath/internal/platform/disk"
	"hotpath/internal/platform/disk/disktest"
	"hotpath/internal/platform/objstore/folder"
)

func options(t *testing.T) node.Options {
	c := config.Defaults[node.Config]()
	c.DuplicateWindow = 10
	c.Sinks = []deliver.Config{{Name: "Lake", BackEnd: sinktest.BackEnd(func(o sink.OpenOptions) (sink.Sink, error) {
		return archive.New(archive.Config{RollSize: config.MiB, RollAge: time.Hour}, folder.NewWriter(disktest.New(), "/events", o.ID), o), nil
	})}}
	return node.Options{Folder: node.Folder(t.TempDir()), Config: c, Log: slog.New(slog.DiscardHandler), Registry: prometheus.NewRegistry()}
}

func TestCommandsGetTheFolderOnceANodeHasReleasedIt(t *testing.T) {
	o := options(t)
	n, err := node.Start(t.Context(), o)
	require.NoError(t, err)
	defer n.Stop(t.Context())
	_, refusal := n.Store.Put([]spool.Record{{Time: 1000, Data: []byte(`{"userId":"ann"}`)}})
	require.Nil(t, refusal)

	commands := node.EraseOptions(o).Node
	var ann erase.Search
	require.NoError(t, json.Unmarshal([]byte(`{"users":["ann"]}`), &ann))
	_, err = commands.Search(t.Context(), ann)
	require.ErrorIs(t, err, disk.ErrLocked)
	_, err = node.Drain(t.Context(), o)
	require.ErrorContains(t, err, "stop the server first")

	require.NoError(t, n.Release())
	found, err := commands.Search(t.Context(), ann)
	require.NoError(t, err)
	assert.EqualValues(t, 1, found.Events)
	applied, err := commands.Apply(t.Context(), new(erased.List))
	require.NoError(t, err)
	assert.Equal(t, []string{"Lake"}, applied.Sinks)
}

func TestCommandsMakeNoSpoolInAMistypedFolder(t *testing.T) {
	o := options(t)
	_, err := node.Drain(t.Context(), o)
	require.ErrorContains(t, err, "data_dir has no spool")
	found, err := node.EraseOptions(o).Node.Search(t.Context(), erase.Search{})
	require.NoError(t, err)
	assert.True(t, found.Done)
	assert.Error(t, o.Folder.CheckUsed())
}
