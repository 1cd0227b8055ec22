package spool

import (
	"bytes"
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/platform/disk"
	"hotpath/internal/platform/disk/disktest"
)

func filesLike(fs *disktest.FS, suffix string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(fs.Files())), func(name string) bool { return !strings.HasSuffix(name, suffix) })
}

func edit(t testing.TB, fs *disktest.FS, name string, change func([]byte) []byte) {
	t.Helper()
	require.NoError(t, disk.WriteFile(fs, name, change(fs.Files()[name])))
}

func lost(from, to int) Gap { return Gap{From: Position{uint64(from)}, To: Position{uint64(to)}} }

func flip(at int) func([]byte) []byte { return func(b []byte) []byte { b[at] ^= 1; return b } }

func TestATornTailIsCut(t *testing.T) {
	fs := disktest.New()
	want := addKiB(t, open(t, fs, small), 3)
	fs = fs.PowerLoss(nil)
	edit(t, fs, filesLike(fs, ".seg")[0], func(b []byte) []byte { return b[:len(b)-10] })

	l := open(t, fs, small)
	require.NoError(t, add(l, "next"))
	assert.Equal(t, append(want[:2], "next"), readAll(t, l, Position{}))
	assert.Zero(t, l.Usage().Damaged)
}

func TestDamageIsSetAsideAndWhatFollowsIsRead(t *testing.T) {
	const record = 1024
	for name, c := range map[string]struct {
		change   func([]byte) []byte
		from, to int // the records that are lost
	}{
		"data":           {flip(segmentHeaderSize + 2*record + 500), 2, 3},
		"length":         {flip(segmentHeaderSize + 2*record + 17), 2, 3},
		"index":          {flip(segmentHeaderSize + 2*record + 70), 2, 3},
		"last record":    {flip(segmentHeaderSize + 8*record - 1), 7, 8},
		"zeroed pages":   {func(b []byte) []byte { clear(b[1064:4000]); return b }, 1, 4},
		"cut file":       {func(b []byte) []byte { return b[:segmentHeaderSize+5*record+9] }, 5, 8},
		"segment header": {flip(9), 0, 0},
	} {
		t.Run(name, func(t *testing.T) {
			fs := disktest.New()
			all := addKiB(t, open(t, fs, small), 20)
			fs = fs.PowerLoss(nil)
			first := filesLike(fs, ".seg")[0]
			edit(t, fs, first, c.change)

			l := open(t, fs, small)
			for range 2 {
				texts, gaps := readWithGaps(t, l, Position{})
				assert.Equal(t, slices.Concat(all[:c.from], all[c.to:]), texts)
				if c.to > 0 {
					assert.Equal(t, []Gap{lost(c.from, c.to)}, gaps)
				}
			}
			require.Equal(t, min(1, c.to), l.Usage().Damaged)
			if files := fs.Files(); c.to > 0 {
				assert.Equal(t, files[first][segmentHeaderSize+c.from*record:min(len(files[first]), segmentHeaderSize+c.to*record)], files[filesLike(fs, ".bin")[0]])
			}
		})
	}
}

func TestNewRecordsComeAfterACursorWhoseRecordsWereDestroyed(t *testing.T) {
	fs := disktest.New()
	l := open(t, fs, small)
	addKiB(t, l, 3)
	_, err := l.NewCursor("sink", Mark{At: headOf(l)})
	require.NoError(t, err)
	fs = fs.PowerLoss(nil)
	require.NoError(t, fs.Remove(filesLike(fs, ".seg")[0]))

	l = open(t, fs, small)
	require.NoError(t, add(l, "new"))
	assert.Equal(t, []string{"new"}, readAll(t, l, l.Cursors()["sink"].Mark().At))
}

func TestACursorIsOldOrNewAfterATornSave(t *testing.T) {
	fs := disktest.New()
	l := open(t, fs, small)
	older, newer := Mark{Note: "older"}, Mark{Note: strings.Repeat("n", maxNoteSize)}
	cursor, err := l.NewCursor("sink", Mark{})
	require.NoError(t, err)
	require.NoError(t, cursor.Save(older))
	fs.SetFault(func(op, _ string) error {
		for seed := range uint64(50) {
			if op == "sync" {
				assert.Contains(t, []Mark{older, newer}, open(t, fs.PowerLoss(rand.New(rand.NewPCG(seed, 0))), small).Cursors()["sink"].Mark())
			}
		}
		return nil
	})
	require.NoError(t, cursor.Save(newer))
	fs.SetFault(nil)
	assert.Equal(t, newer, open(t, fs.PowerLoss(nil), small).Cursors()["sink"].Mark())
}

func TestADestroyedCursorRepeatsAndDoesNotSkip(t *testing.T) {
	fs := disktest.New()
	l := open(t, fs, small)
	all := addKiB(t, l, 3)
	_, err := l.NewCursor("sink", Mark{At: headOf(l)})
	require.NoError(t, err)
	edit(t, fs, filesLike(fs, ".cursor")[0], func([]byte) []byte { return []byte("?") })

	l = open(t, fs, small)
	assert.Equal(t, all, readAll(t, l, l.Cursors()["sink"].Mark().At))
	assert.True(t, l.Cursors()["sink"].Rebuilt())
}

func TestANewerFormatIsRefusedAndLeftAlone(t *testing.T) {
	for suffix, size := range map[string]int{".seg": segmentHeaderSize, ".cursor": slotSize, headFile: headSize} {
		fs := disktest.New()
		l := open(t, fs, small)
		addKiB(t, l, 1)
		_, err := l.NewCursor("sink", Mark{})
		require.NoError(t, err)
		l.Close()
		edit(t, fs, filesLike(fs, suffix)[0], func(b []byte) []byte { b[8]++; seal(b[:size-4]); return b })

		before := fs.Files()
		_, err = tryOpen(fs, small)
		assert.ErrorContains(t, err, "format version 3")
		assert.Equal(t, before, fs.Files())
	}
}

// Whatever is written over a segment, the log opens, gives every untouched record in order and no
// other, and takes new ones.
func FuzzReaderSurvivesAnyOverwrite(f *testing.F) {
	f.Add(uint16(0), []byte("HOTSPOOL"), uint16(9999), true)
	f.Add(uint16(100), bytes.Repeat([]byte{0xff}, 200), uint16(9999), false)
	f.Add(uint16(40), []byte(blockMagic), uint16(300), true)
	f.Add(uint16(700), make([]byte, 100), uint16(20), false)
	f.Fuzz(func(t *testing.T, at uint16, junk []byte, length uint16, sealed bool) {
		fs := disktest.New()
		l := open(t, fs, small)
		var texts []string
		for i := range 12 {
			texts = append(texts, fmt.Sprintf("record %02d", i))
		}
		for _, text := range texts {
			require.NoError(t, add(l, text))
		}
		if sealed {
			l.Close()
		}
		fs = fs.PowerLoss(nil)
		name := filesLike(fs, ".seg")[0]
		before := fs.Files()[name]
		after := append(slices.Clone(before), make([]byte, int(at)%1000+len(junk))...)
		copy(after[at%1000:], junk)
		after = after[:min(int(length), len(after))]
		require.NoError(t, disk.WriteFile(fs, name, after))

		var want []string
		for i, text := range texts {
			size := (len(before) - segmentHeaderSize) / len(texts)
			from := segmentHeaderSize + i*size
			if to := from + size; to <= len(after) && bytes.Equal(before[from:to], after[from:to]) {
				want = append(want, text)
			}
		}
		l = open(t, fs, small)
		require.NoError(t, add(l, "new"))
		require.Equal(t, append(want, "new"), readAll(t, l, Position{}))
	})
}

func TestTheLogWorksOnARealDisk(t *testing.T) {
	options := Options{Config: small, FS: disk.OS, Dir: t.TempDir() + string(os.PathSeparator) + "spool", Log: slog.New(slog.DiscardHandler)}
	l, err := Open(options)
	require.NoError(t, err)
	want := append(addKiB(t, l, 10), strings.Repeat("x", MaxRecordSize))
	require.NoError(t, add(l, want[10]))
	l.Close()
	require.ErrorIs(t, add(l, "late"), ErrClosed)

	l, err = Open(options)
	require.NoError(t, err)
	defer l.Close()
	assert.Equal(t, want, readAll(t, l, Position{}))
}

func TestACursorThatRecoveryTrustsIsDurable(t *testing.T) {
	fs := disktest.New()
	l := open(t, fs, small)
	cursor, err := l.NewCursor("sink", Mark{})
	require.NoError(t, err)
	fs.SetFault(failing("sync", ".cursor"))
	require.Error(t, cursor.Save(Mark{Note: "only in the page cache"}))
	l.Close()

	fs.SetFault(nil)
	trusted := open(t, fs, small).Cursors()["sink"].Mark()
	assert.Equal(t, trusted, open(t, fs.PowerLoss(nil), small).Cursors()["sink"].Mark())
}
