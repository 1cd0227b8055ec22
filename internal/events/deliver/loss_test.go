package deliver_test

import (
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/events/spool"
	"hotpath/internal/platform/disk"
	"hotpath/internal/platform/disk/disktest"
)

// without deletes the files that have part in their names.
func without(t *testing.T, fs *disktest.FS, part string) *disktest.FS {
	for name := range fs.Files() {
		if strings.Contains(name, part) {
			require.NoError(t, fs.Remove(name))
		}
	}
	return fs
}

func newArchive(name string) *destination {
	d := newDestination(name)
	d.policy.Exact, d.traits.Archive = true, true
	return d
}

func TestABatchThatIsRepeatedAfterACrashIsTheSameWhateverTheSettings(t *testing.T) {
	inBubble(t, "with another filter, format and case of its name", func(t *testing.T) {
		d := newArchive("d")
		d.Filter.Events = []string{"a", "b"}
		d.fail(errDown)
		n := start(t, disktest.New(), d)
		n.add("x", "a", "b", "c")
		d.got()
		n.add("a", "c")
		fs := n.crash()

		d.Name, d.format, d.Filter.Events = "D", ".parquet", []string{"c", "x"}
		fs = start(t, fs, d).crash() // The list now has the new filter, and must have kept the old.
		d.fail(nil)
		start(t, fs, d)
		d.got()
		assert.Equal(t, [][]string{{"a", "b"}, {"c"}}, d.batches)
		names := slices.Compact(d.names)
		require.Len(t, names, 2)
		assert.Regexp(t, `-d-0+1-0+2$`, names[0])
		assert.Regexp(t, `-D-0+5-0+5\.parquet$`, names[1])
	})
}

func TestLostCursors(t *testing.T) {
	// Both have got a and not b, and a third sink has both.
	behind := func(t *testing.T) (fs *disktest.FS, plain, archive, ahead *destination) {
		plain, archive, ahead = newDestination("plain"), newArchive("archive"), newDestination("ahead")
		n := start(t, disktest.New(), plain, archive, ahead)
		n.add("a")
		time.Sleep(time.Second)
		plain.fail(errDown)
		archive.fail(errDown)
		n.add("b")
		time.Sleep(time.Second)
		fs = n.crash()
		plain.fail(nil)
		archive.fail(nil)
		return fs, plain, archive, ahead
	}
	for name, lose := range map[string]func(*testing.T, *disktest.FS, string){
		"deleted": func(t *testing.T, fs *disktest.FS, file string) { require.NoError(t, fs.Remove(file)) },
		"damaged": func(t *testing.T, fs *disktest.FS, file string) {
			require.NoError(t, disk.Replace(fs, file, []byte("junk")))
		},
	} {
		inBubble(t, "a sink starts from what is retained and an archive from its last range, if they were "+name, func(t *testing.T) {
			fs, plain, archive, ahead := behind(t)
			lose(t, fs, "/spool/cursors/plain.cursor")
			lose(t, fs, "/spool/cursors/archive.cursor")
			n := start(t, fs, plain, archive, ahead)
			assert.Equal(t, []string{"a", "a", "b"}, plain.got())
			assert.Equal(t, []string{"a", "b"}, archive.got())
			assert.Len(t, slices.Compact(archive.names), 2, "the batch in hand keeps its name")
			assert.Equal(t, []string{"a", "b"}, ahead.got())
			assert.Equal(t, 2, strings.Count(n.log.String(), "has lost its cursor"))
			assert.InDelta(t, 1, n.metrics("plain")["lost_cursors_total"], 0)
			assert.Zero(t, n.metrics("ahead")["lost_cursors_total"])
		})
	}

	inBubble(t, "records that the spool has lost are counted, and never as delivered", func(t *testing.T) {
		fs, plain, archive, ahead := behind(t)
		n := start(t, without(t, fs, ".seg"), plain, archive, ahead)
		n.add("c")
		time.Sleep(time.Minute)
		for _, d := range []*destination{plain, archive} {
			assert.Equal(t, []string{"a", "c"}, d.got())
			assert.EqualValues(t, 1, n.status(d.Name).Lost)
			assert.Subset(t, n.metrics(d.Name), map[string]float64{"lost_events_total": 1, "delivered_events_total": 1})
		}
		assert.Zero(t, n.status("ahead").Lost)
	})

	inBubble(t, "an archive counts the records that were deleted along with its cursor", func(t *testing.T) {
		archive, filtered, ahead := newArchive("archive"), newArchive("filtered"), newDestination("ahead")
		filtered.Filter.Events = []string{"a", "d"}
		n := start(t, disktest.New(), archive, filtered, ahead)
		n.add("a")
		time.Sleep(time.Second)
		fs := n.crash()
		archive.policy.Linger = time.Hour
		n = start(t, fs, archive, filtered, ahead)
		n.add("b", "c")
		time.Sleep(time.Second)
		fs = n.crash()
		for _, part := range []string{".seg", "archive.cursor", "filtered.cursor"} {
			without(t, fs, part)
		}

		archive.policy.Linger = 0
		n = start(t, fs, archive, filtered, ahead)
		n.add("d")
		time.Sleep(time.Minute)
		assert.Equal(t, []string{"a", "d"}, archive.got())
		assert.EqualValues(t, 2, n.status("archive").Lost)
		assert.Equal(t, []string{"a", "d"}, filtered.got())
		assert.Zero(t, n.status("filtered").Lost)
	})

	inBubble(t, "a spool that was deleted whole is reported", func(t *testing.T) {
		fs, plain, archive, ahead := behind(t)
		n := start(t, without(t, fs, "/spool/"), plain, archive, ahead)
		n.add("c")
		assert.Contains(t, n.log.String(), "not the one that the sinks were reading")
		assert.Equal(t, []string{"a", "c"}, archive.got())
	})
}

func TestTheListOfSinks(t *testing.T) {
	withList := func(t *testing.T, content string) *node {
		n := openSpool(t, disktest.New())
		n.add("a", "a", "b", "c")
		require.NoError(t, disk.Replace(n.fs, "/sinks.json", []byte(strings.Replace(content, "SPOOL", n.spool.ID(), 1))))
		return n
	}

	// The file must never be made anew.
	inBubble(t, "of version 1 still opens", func(t *testing.T) {
		content, err := os.ReadFile("testdata/sinks-1.json")
		require.NoError(t, err)
		n, archive := withList(t, string(content)), newArchive("archive")
		_, err = n.spool.NewCursor("old", spool.Mark{})
		require.NoError(t, err)
		archive.Filter.Events = []string{"b", "c"}
		require.NoError(t, n.start(false, archive))
		archive.got()
		assert.Equal(t, [][]string{{"a", "b"}, {"c"}}, archive.batches)
		assert.Regexp(t, `-ARCHIVE-0+1-0+2\.parquet$`, archive.names[0])
		assert.EqualValues(t, 2, n.status("old").Events)
	})

	inBubble(t, "of a later version is refused, and a damaged one is replaced", func(t *testing.T) {
		d := newDestination("d")
		require.ErrorContains(t, withList(t, `{"version":2,"sinks":[]}`).start(false, d), "run a newer hotpath")
		n := withList(t, `{"vers`)
		require.NoError(t, n.start(false, d))
		assert.Contains(t, n.log.String(), "the list of sinks is damaged")
		assert.Len(t, d.got(), 4)
	})

	inBubble(t, "that cannot be written holds up neither a start nor an archive", func(t *testing.T) {
		n, archive := withList(t, ""), newArchive("archive")
		n.failUnder("/sinks.json")
		require.NoError(t, n.start(false, archive))
		assert.Len(t, archive.got(), 4)
	})
}
