package spool

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/platform/disk/disktest"
)

func TestTheTagsOfManySmallBlocksAreFoundWithoutReadingThem(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fs := disktest.New()
		l := open(t, fs, roomy)
		var want []Entry
		for i := range 2 * manyBlocks {
			r := Record{Time: int64(i), Tag: [16]byte{byte(i), 15: 1}}
			want = append(want, Entry{r, uint64(i)})
			r.Data = []byte("x")
			require.NoError(t, l.Append(func(g *Group) { g.Add(r) }))
		}
		l.Close()
		l = open(t, fs, roomy)
		tagsFrom := func(from uint64) (got []Entry) {
			require.NoError(t, l.Tags(Position{from}, func(seq uint64, time int64, tag *[16]byte) {
				got = append(got, Entry{Record{Time: time, Tag: *tag}, seq})
			}))
			return got
		}
		fs.SetFault(failing("read", ".seg"))
		assert.Equal(t, want[7:], tagsFrom(7))

		fs.SetFault(nil)
		edit(t, fs, filesLike(fs, tagsSuffix)[0], flip(1000))
		assert.Equal(t, want[7:], tagsFrom(7), "a damaged copy is done without")

		_, err := l.NewCursor("sink", Mark{At: headOf(l)})
		require.NoError(t, err)
		l.SetConfig(Config{MaxSize: roomy.MaxSize})
		time.Sleep(2 * maintainEvery)
		assert.Empty(t, filesLike(fs, tagsSuffix), "it goes with its segment")
	})
}
