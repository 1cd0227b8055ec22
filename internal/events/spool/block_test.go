package spool

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/platform/config"
	"hotpath/internal/platform/disk/disktest"
	"hotpath/internal/platform/jsongz"
	"hotpath/internal/testbed"
)

// roomy has segments of 128 KiB, which hold a few compressed blocks.
var roomy = Config{MaxSize: config.MiB, RetainAge: small.RetainAge, RetainSize: config.GiB}

// lines returns n records of about a KiB that compress well. 256 of them fill a block.
func lines(prefix string, n int) (texts []string) {
	for i := range n {
		texts = append(texts, fmt.Sprintf(`{"id":"%s-%04d","pad":"%s"}`, prefix, i, strings.Repeat("p", 1001-len(prefix))))
	}
	return texts
}

func TestAnyPositionCanBeReadFromMemoryAndFromTheDisk(t *testing.T) {
	rng, fs, c := rand.New(rand.NewPCG(1, 2)), disktest.New(), roomy
	c.MaxSize *= 2
	l := open(t, fs, c)
	var all []Record
	for range 60 {
		require.NoError(t, l.Append(func(g *Group) {
			for _, text := range lines("x", []int{1, 3, 30, 600}[rng.IntN(4)]) {
				r := Record{Time: rng.Int64N(1 << 42), Tag: [16]byte{byte(rng.Int()), 15: 1}, Data: []byte(text + "\n" + noise(rng.IntN(40)))}
				all = append(all, r)
				g.Add(r)
			}
		}))
	}
	require.Greater(t, len(filesLike(fs, ".seg")), 1)

	for _, l := range []*Log{l, open(t, fs.PowerLoss(nil), c)} {
		r := l.NewReader(Position{})
		for range 300 {
			from := rng.IntN(len(all))
			r.MoveTo(Position{uint64(from)})
			for i := from; i < min(from+5, len(all)); i++ {
				e, _, err := r.Next(headOf(l))
				require.NoError(t, err)
				require.Equal(t, Entry{all[i], uint64(i)}, e)
			}
		}
		next := 7
		require.NoError(t, l.Tags(Position{7}, func(seq uint64, time int64, tag *[16]byte) {
			require.Equal(t, Entry{Record{all[next].Time, all[next].Tag, nil}, uint64(next)}, Entry{Record{time, *tag, nil}, seq})
			next++
		}))
		assert.Equal(t, len(all), next)
		assert.Equal(t, l.Usage().Bytes, l.Bytes(Position{}, headOf(l)))
		assert.Empty(t, l.Losses())
	}
}

func TestConcurrentAppendsKeepTheirOwnOrder(t *testing.T) {
	l := open(t, disktest.New(), roomy)
	var writers sync.WaitGroup
	for w := range 8 {
		writers.Go(func() {
			for batch := range slices.Chunk(lines(fmt.Sprint(w), 1000), 100) {
				assert.NoError(t, add(l, batch...))
			}
		})
	}
	got := map[byte][]string{}
	for r := l.NewReader(Position{}); r.Position().Seq < 8000; {
		head, grown := l.Head()
		e, ok, err := r.Next(head)
		require.NoError(t, err)
		if !ok {
			<-grown
			continue
		}
		got[e.Data[7]] = append(got[e.Data[7]], string(e.Data))
	}
	writers.Wait()
	for w := range 8 {
		assert.True(t, slices.Equal(lines(fmt.Sprint(w), 1000), got['0'+byte(w)]))
	}
}

func TestAReaderThatKeepsUpDoesNotReadTheDisk(t *testing.T) {
	fs := disktest.New()
	l := open(t, fs, roomy)
	r := l.NewReader(Position{})
	fs.SetFault(failing("read", ".seg"))
	for _, n := range []int{1, 600, 10} {
		texts := lines("x", n)
		require.NoError(t, add(l, texts...))
		for _, want := range texts {
			e, _, err := r.Next(headOf(l))
			require.NoError(t, err)
			require.Equal(t, want, string(e.Data))
		}
	}
}

func TestLargeBlocksCanBeJoinedOrDeclined(t *testing.T) {
	l := open(t, disktest.New(), roomy)
	var all []string
	for i, n := range []int{2, 1100, 10, 256} {
		all = append(all, lines(fmt.Sprint(i), n)...)
		require.NoError(t, add(l, all[len(all)-n:]...))
	}
	until := Position{uint64(len(all) - 1)}

	var file jsongz.Writer
	var offered []int
	for r := l.NewReader(Position{}); r.Position().Before(until); {
		block, ok, err := r.PeekBlock(until)
		require.NoError(t, err)
		if ok {
			offered = append(offered, block.Records())
		}
		if ok && len(offered) != 2 {
			file.Join(block.Part)
			r.MoveTo(block.To)
			continue
		}
		e, _, err := r.Next(until)
		require.NoError(t, err)
		file.Add(e.Data)
	}
	assert.Equal(t, []int{256, 256, 256, 256, 76}, offered, "neither small blocks nor one that ends beyond until")
	assert.True(t, slices.Equal(all[:until.Seq], testbed.GzipLines(t, file.Finish())))
}

func TestADamagedBlockIsNeitherJoinedNorInflated(t *testing.T) {
	fs := disktest.New()
	l := open(t, fs, roomy)
	all := lines("x", 512)
	require.NoError(t, add(l, all...))
	l.Close()
	edit(t, fs, filesLike(fs, ".seg")[0], func(b []byte) []byte { return flip(len(b)/2 - 100)(b) })

	l = open(t, fs, roomy)
	_, ok, err := l.NewReader(Position{}).PeekBlock(headOf(l))
	require.NoError(t, err)
	assert.False(t, ok)
	texts, gaps := readWithGaps(t, l, Position{})
	assert.Equal(t, []Gap{lost(0, 256)}, gaps)
	assert.True(t, slices.Equal(all[256:], texts))
}

func TestAHoleInAGroupThatWasNeverSyncedIsNoDamage(t *testing.T) {
	fs := disktest.New()
	l := open(t, fs, roomy)
	require.NoError(t, add(l, "synced"))
	synced := len(fs.Files()[filesLike(fs, ".seg")[0]])
	require.NoError(t, add(l, lines("x", 1000)...))
	fs = fs.PowerLoss(nil)
	_ = fs.Remove("/spool/" + headFile)
	edit(t, fs, filesLike(fs, ".seg")[0], flip(synced+100))

	l = open(t, fs, roomy)
	assert.Equal(t, []string{"synced"}, readAll(t, l, Position{}))
	assert.Empty(t, l.Losses())
}

func TestAFailedGroupOfSeveralBlocksLeavesNothingBehind(t *testing.T) {
	fs := disktest.New()
	l := open(t, fs, roomy)
	fs.SetFault(failing("sync", ".seg"))
	require.ErrorIs(t, add(l, lines("failed", 1000)...), syscall.EIO)
	fs.SetFault(nil)
	require.NoError(t, add(l, "next"))
	e, _, err := l.NewReader(Position{}).Next(headOf(l))
	require.NoError(t, err)
	assert.Equal(t, "next", string(e.Data))
}
