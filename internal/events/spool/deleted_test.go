package spool

import (
	"slices"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/platform/disk/disktest"
)

func remove(t *testing.T, fs *disktest.FS, names ...string) {
	for _, name := range names {
		require.NoError(t, fs.Remove(name))
	}
}

// Three segments hold 8, 8 and 4 records, and a Close adds an empty one.
func TestSegmentsDeletedWhileStoppedAreAGapAndCounted(t *testing.T) {
	for name, c := range map[string]struct {
		first, last int // of the segments
		want        Gap
	}{
		"the oldest":   {0, 0, lost(2, 8)},
		"a middle one": {1, 1, lost(8, 16)},
		"the newest":   {2, 3, lost(16, 20)},
		"all":          {0, 3, lost(2, 20)},
	} {
		t.Run(name, func(t *testing.T) {
			fs := disktest.New()
			l := open(t, fs, small)
			all := addKiB(t, l, 20)
			_, err := l.NewCursor("lagging", Mark{At: Position{2}})
			require.NoError(t, err)
			l.Close()
			remove(t, fs, filesLike(fs, ".seg")[c.first:c.last+1]...)

			want := slices.Concat(all[2:c.want.From.Seq], all[c.want.To.Seq:])
			for range 2 {
				l = open(t, fs, small)
				require.NoError(t, add(l, "new"))
				want = append(want, "new")
				texts, gaps := readWithGaps(t, l, Position{2})
				assert.Equal(t, want, texts)
				assert.Equal(t, []Gap{c.want}, gaps)
				assert.Equal(t, []Gap{c.want}, l.Losses())
				l.Close()
			}
		})
	}
}

func TestSegmentsDeletedUnderARunningLogAreFoundWithoutAReader(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fs := disktest.New()
		l := open(t, fs, small)
		all := addKiB(t, l, 20)
		remove(t, fs, filesLike(fs, ".seg")...)
		time.Sleep(2*checkFilesEvery + maintainEvery)

		want := []Gap{lost(0, 8), lost(8, 16)}
		assert.Equal(t, want, l.Losses())
		texts, gaps := readWithGaps(t, l, Position{})
		assert.Equal(t, all[16:], texts, "the open segment is restored")
		assert.Equal(t, want, gaps)
		assert.NoError(t, l.Trouble())
	})
}

func TestAFileThatIsAwayForAMomentLosesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fs := disktest.New()
		all := addKiB(t, open(t, fs, small), 20)
		fs = fs.PowerLoss(nil)
		l := open(t, fs, small)
		first := filesLike(fs, ".seg")[0]
		require.NoError(t, fs.Rename(first, "/away"))

		r := l.NewReader(Position{})
		for range 5 {
			_, _, err := r.Next(headOf(l))
			require.ErrorIs(t, err, syscall.ENOENT)
			require.Zero(t, r.Position())
			time.Sleep(time.Second)
		}
		require.NoError(t, fs.Rename("/away", first))
		time.Sleep(time.Minute)
		assert.Equal(t, all, readAll(t, l, r.Position()))
		assert.Empty(t, l.Losses())
	})
}

func TestADeletedCursorFileIsWrittenAgain(t *testing.T) {
	fs := disktest.New()
	l := open(t, fs, small)
	addKiB(t, l, 3)
	cursor, err := l.NewCursor("sink", Mark{})
	require.NoError(t, err)
	remove(t, fs, filesLike(fs, ".cursor")...)
	require.NoError(t, cursor.Save(Mark{At: Position{2}}))
	assert.Equal(t, Position{2}, open(t, fs.PowerLoss(nil), small).Cursors()["sink"].Mark().At)

	require.NoError(t, cursor.Delete())
	require.Error(t, cursor.Save(Mark{At: Position{3}}))
	assert.Empty(t, filesLike(fs, ".cursor"))
}

func TestADeletedIDFileIsWrittenAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fs := disktest.New()
		l := open(t, fs, small)
		remove(t, fs, "/spool/id")
		time.Sleep(checkFilesEvery + maintainEvery)
		assert.Equal(t, l.ID(), open(t, fs.PowerLoss(nil), small).ID())
	})
}

func TestAWrongSegmentDateNeitherShortensASearchNorRetention(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fs := disktest.New()
		l := open(t, fs, small)
		addKiB(t, l, 4)
		time.Sleep(time.Minute)
		since := time.Now()
		addKiB(t, l, 20)
		_, err := l.NewCursor("sink", Mark{At: headOf(l)})
		require.NoError(t, err)
		l.Close()
		for _, name := range filesLike(fs, ".seg") {
			s, _ := parseSegmentName(strings.TrimPrefix(name, "/spool/"))
			s.version, s.created = formatVersion, since.Add(-2*time.Hour)
			edit(t, fs, name, func(b []byte) []byte { copy(b, s.header()); return b })
		}

		l = open(t, fs, small)
		time.Sleep(small.RetainAge - time.Minute)
		assert.Equal(t, Position{4}, l.BeforeTime(since))
		time.Sleep(2 * time.Minute)
		assert.Equal(t, headOf(l), l.Oldest())
	})
}

func TestDamageDoesNotHideFromASearchByTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fs := disktest.New()
		l := open(t, fs, small)
		addKiB(t, l, 8)
		time.Sleep(time.Minute)
		since := time.Now()
		addKiB(t, l, 12)
		l.Close()
		remove(t, fs, filesLike(fs, ".seg")[1])
		assert.Equal(t, Position{8}, open(t, fs, small).BeforeTime(since))
	})
}

func TestRecordsThatRetentionTookAreAGapButNoDamage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := open(t, disktest.New(), small)
		addKiB(t, l, 20)
		_, err := l.NewCursor("sink", Mark{At: headOf(l)})
		require.NoError(t, err)
		shorter := small
		shorter.RetainSize = 0
		l.SetConfig(shorter)
		time.Sleep(2 * maintainEvery)

		_, gaps := readWithGaps(t, l, Position{})
		assert.Equal(t, []Gap{{To: Position{16}, Expired: true}}, gaps)
		assert.Empty(t, l.Losses())
	})
}
