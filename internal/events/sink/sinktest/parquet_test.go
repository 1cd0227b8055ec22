package sinktest_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"hotpath/internal/events/sink"
	"hotpath/internal/events/sink/archive"
	"hotpath/internal/events/sink/archive/rewrite"
	"hotpath/internal/events/sink/sinktest"
	"hotpath/internal/platform/disk"
	"hotpath/internal/platform/objstore/folder"
)

func TestParquetFolderConforms(t *testing.T) {
	sinktest.Run(t, sinktest.Kind{Once: true, Columns: true, New: func(t *testing.T, _ bool) sinktest.Destination {
		mount := &volume{FS: disk.OS, t: t, path: filepath.Join(t.TempDir(), "volume")}
		require.NoError(t, os.Mkdir(mount.path, 0o700))
		dir := filepath.Join(mount.path, "events")
		return sinktest.Destination{
			Open: func() (sink.Sink, error) {
				return archive.New(sinktest.ParquetRoll, folder.NewWriter(mount, dir, "node"), sinktest.Options), nil
			},
			Received: func() (lines []string) {
				names, err := filepath.Glob(filepath.Join(dir, "dt=*", "hour=*", "*.parquet"))
				require.NoError(t, err)
				for _, name := range names {
					file, err := os.ReadFile(name)
					require.NoError(t, err)
					lines = append(lines, sinktest.ParquetLines(t, file)...)
				}
				return lines
			},
			Outage: mount,
			Pruner: rewrite.Pruner{Archive: &rewrite.Archive{Store: folder.NewStore(dir)}},
		}
	}})
}
