package spool

import (
	"log/slog"
	"testing"

	"github.com/stretchr/testify/require"

	"hotpath/internal/platform/config"
	"hotpath/internal/platform/disk"
	"hotpath/internal/testbed"
)

// Each benchmark takes one group of mixed events through one stage. A serial stage runs on one core
// at a time, however many there are.
const benchGroup = 2000

func benchRecords() (records []Record) {
	for _, event := range testbed.MixedEvents(benchGroup, "0000abcd") {
		records = append(records, Record{Time: 1 << 41, Data: []byte(event)})
	}
	return records
}

func groupOf(l *Log, records []Record) *Group {
	g := l.newGroup(0)
	for _, r := range records {
		g.Add(r)
	}
	return g
}

func packed(l *Log, records []Record) []*newBlock {
	g := groupOf(l, records)
	for _, block := range g.full {
		block.pack(false)
	}
	return g.pack()
}

func perEvent(b *testing.B, stage func()) {
	for b.Loop() {
		stage()
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*benchGroup), "ns/event")
}

func openOnDisk(b *testing.B) *Log {
	l, err := Open(Options{Config: *config.Defaults[Config](), FS: disk.OS, Dir: b.TempDir(), Log: slog.New(slog.DiscardHandler)})
	require.NoError(b, err)
	return l
}

// Under the log's lock.
func BenchmarkSerialAdd(b *testing.B) {
	records := benchRecords()
	perEvent(b, func() {
		g := groupOf(new(Log), records)
		for _, block := range append(g.full, g.open) {
			block.release()
		}
	})
}

// On the cores of the requests, but for each group's last block.
func BenchmarkParallelCompress(b *testing.B) {
	records := benchRecords()
	perEvent(b, func() {
		for _, block := range packed(new(Log), records) {
			block.release()
		}
	})
}

// In the committer: the write and the sync.
func BenchmarkSerialCommit(b *testing.B) {
	l := openOnDisk(b)
	l.Close() // The benchmark takes the committer's place.
	c, blocks := &committer{Log: l}, packed(l, benchRecords())
	defer c.closeFile()
	perEvent(b, func() {
		require.NoError(b, c.prepare())
		require.NoError(b, c.store(blocks))
		c.head = location{c.head.seq + benchGroup, blocks[len(blocks)-1].end().offset}
	})
}

// In each sink's loop, from a backlog.
func BenchmarkSerialRead(b *testing.B) {
	l := openOnDisk(b)
	defer l.Close()
	records := benchRecords()
	require.NoError(b, l.Append(func(g *Group) {
		for _, r := range records {
			g.Add(r)
		}
	}))
	head, r := headOf(l), l.NewReader(Position{})
	defer r.Close()
	b.Run("records", func(b *testing.B) {
		perEvent(b, func() {
			for r.MoveTo(Position{}); r.Position().Before(head); {
				if _, _, err := r.Next(head); err != nil {
					b.Fatal(err)
				}
			}
		})
	})
	b.Run("blocks", func(b *testing.B) {
		perEvent(b, func() {
			for r.MoveTo(Position{}); r.Position().Before(head); {
				block, found, err := r.PeekBlock(head)
				require.NoError(b, err)
				require.True(b, found)
				r.MoveTo(block.To)
			}
		})
	})
}
