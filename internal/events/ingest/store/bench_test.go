package store

import (
	"encoding/binary"
	"log/slog"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/zeebo/xxh3"

	"hotpath/internal/events/spool"
	"hotpath/internal/platform/config"
	"hotpath/internal/platform/disk"
	"hotpath/internal/testbed"
)

func nthTag(n uint64) tag { return xxh3.Hash128(binary.LittleEndian.AppendUint64(nil, n)).Bytes() }

// BenchmarkSerialDuplicateWindow times the window's part of what a request does under the spool's
// lock, with a full window and batches of 100. The spool's benchmarks have the rest.
func BenchmarkSerialDuplicateWindow(b *testing.B) {
	const size, perRequest = 1_000_000, 100
	tags := make([]tag, 4*size)
	for i := range tags {
		tags[i] = nthTag(uint64(i))
	}
	w, records := newWindow(size), make([]spool.Record, perRequest)
	request := func() {
		for i := range records {
			records[i].Tag = tags[(int(w.next)+i)%len(tags)]
		}
		w.warm(records)
		for i := range records {
			if _, repeat := w.find(&records[i].Tag); repeat {
				b.Fatal("a new event was taken for a repeat")
			}
			w.add(w.next, 1000, &records[i].Tag)
		}
	}
	for w.next < 2*size {
		request()
	}
	for b.Loop() {
		request()
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*perRequest), "ns/event")
}

// unsynced lets a million commits be made in seconds.
type unsynced struct{ disk.FS }

type unsyncedFile struct{ disk.File }

func (unsyncedFile) Sync() error { return nil }

func (u unsynced) Open(name string) (disk.File, error) {
	file, err := u.FS.Open(name)
	return unsyncedFile{file}, err
}

// BenchmarkReopen times the pause of an upgrade: closing the spool, opening it, and rebuilding a window
// of a million. A quiet node has a block for each event, and a busy one few.
func BenchmarkReopen(b *testing.B) {
	const windowSize = 1_000_000
	events := testbed.MixedEvents(1000, "0000abcd")
	for name, perCommit := range map[string]int{"busy": 1000, "quiet": 1} {
		b.Run(name, func(b *testing.B) {
			options := spool.Options{Config: *config.Defaults[spool.Config](), FS: unsynced{disk.OS}, Dir: b.TempDir(), Log: slog.New(slog.DiscardHandler)}
			log, err := spool.Open(options)
			require.NoError(b, err)
			for range windowSize / len(events) {
				for commit := range slices.Chunk(events, perCommit) {
					require.NoError(b, log.Append(func(g *spool.Group) {
						for _, event := range commit {
							g.Add(spool.Record{Time: 1 << 41, Tag: nthTag(g.NextSeq()), Data: []byte(event)})
						}
					}))
				}
			}

			options.FS = disk.OS
			for b.Loop() {
				log.Close()
				log, err = spool.Open(options)
				require.NoError(b, err)
				store, err := NewLocal(log, windowSize, nil)
				require.NoError(b, err)
				_, found := store.window.find(new(nthTag(0)))
				require.True(b, found)
			}
			log.Close()
		})
	}
}
