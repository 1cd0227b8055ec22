package store

import (
	"encoding/binary"
	"math/bits"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"hotpath/internal/events/spool"
)

// A window knows the tags of the spool's latest records, in 32 bytes each and without pointers.
//
// Entries lie in a ring, by the record's number. Those of one bucket are chained from newest to
// oldest, as in a deflate compressor, so nothing is ever deleted: a chain ends where it falls below
// the floor.
type window struct {
	ring        []windowEntry
	buckets     []hashBucket
	multiplier  uint64 // random, so that no client can aim at one bucket
	floor, next uint64 // the numbers in the window are floor <= n < next
	warmed      uint32 // keeps the compiler from dropping the reads of warm
	// oldest is the second of the entry at the floor, or 0. It alone may be read at any time.
	oldest atomic.Uint32
}

type windowEntry struct {
	tag tag
	// back is how many records earlier the bucket's previous one is, or 0.
	back uint32
	// second is when it was received, in Unix time.
	second uint32
}

// A hashBucket has the number of its newest record plus one, and below that a Bloom filter of its chain.
// The filter spares most new events the walk, each step of which is a cache miss.
type hashBucket uint64

const filterBits = 16

func (b hashBucket) link() uint64        { return uint64(b >> filterBits) }
func (b hashBucket) filter() hashBucket  { return b & (1<<filterBits - 1) }
func (b hashBucket) mayHold(t *tag) bool { return b&filterOf(t) == filterOf(t) }
func filterOf(t *tag) hashBucket         { return 1<<(t[8]%filterBits) | 1<<(t[9]%filterBits) }

func newWindow(size int) *window {
	return &window{ring: untouched[windowEntry](size), buckets: untouched[hashBucket](size), multiplier: rand.Uint64() | 1}
}

func (w *window) bucket(t *tag) *hashBucket {
	i, _ := bits.Mul64(binary.LittleEndian.Uint64(t[:])*w.multiplier, uint64(len(w.buckets)))
	return &w.buckets[i]
}

func (w *window) entry(seq uint64) *windowEntry { return &w.ring[seq%uint64(len(w.ring))] }

// warm reads what find is about to, so that the cache misses of a batch overlap and do not queue.
func (w *window) warm(records []spool.Record) {
	if len(w.ring) == 0 {
		return
	}
	for i := range records {
		w.warmed += uint32(*w.bucket(&records[i].Tag))
	}
}

// find returns the number of the record that has the tag.
func (w *window) find(t *tag) (seq uint64, found bool) {
	if len(w.ring) == 0 || *t == (tag{}) {
		return 0, false
	}
	b := *w.bucket(t)
	if !b.mayHold(t) {
		return 0, false
	}
	for link := b.link(); link > w.floor; {
		e := w.entry(link - 1)
		if isSameEvent(&e.tag, t) {
			return link - 1, true
		}
		if e.back == 0 {
			break
		}
		link -= uint64(e.back)
	}
	return 0, false
}

// add notes a record, received at a time in Unix milliseconds. Numbers rise, and skip only where the
// spool is damaged.
func (w *window) add(seq uint64, received int64, t *tag) {
	if len(w.ring) > 0 {
		w.put(seq, received, t)
		w.link(seq)
	}
}

// put fills a record's entry.
func (w *window) put(seq uint64, received int64, t *tag) {
	size := uint64(len(w.ring))
	second := uint32(received / 1000)
	if w.floor == w.next {
		w.floor = seq
	}
	w.floor = max(w.floor, seq+1-min(seq+1, size))
	for skipped := max(w.next, w.floor); skipped < seq; skipped++ {
		*w.entry(skipped) = windowEntry{second: second}
	}
	w.next = seq + 1
	*w.entry(seq) = windowEntry{tag: *t, second: second}
}

// link puts an entry at the front of its bucket's chain.
func (w *window) link(seq uint64) {
	e := w.entry(seq)
	if e.tag == (tag{}) {
		return
	}
	b, filter := w.bucket(&e.tag), filterOf(&e.tag)
	if b.link() > w.floor {
		e.back = uint32(seq + 1 - b.link())
		filter |= b.filter()
	}
	*b = hashBucket((seq+1)<<filterBits) | filter
}

// forgetFrom takes back the records from seq on, whose write failed: if their ids were kept, the
// clients' retries would be dropped as repeats.
func (w *window) forgetFrom(seq uint64) {
	if seq >= w.next {
		return
	}
	if seq < w.floor { // They went round the ring, and left nothing older.
		clear(w.buckets)
		w.floor, w.next = seq, seq
		return
	}
	for ; w.next > seq; w.next-- {
		e := w.entry(w.next - 1)
		b := w.bucket(&e.tag)
		if e.back > 0 {
			*b = hashBucket((w.next-uint64(e.back))<<filterBits) | b.filter()
		} else if e.tag != (tag{}) {
			*b = 0
		}
	}
}

// noteOldest is called after changes, for covers.
func (w *window) noteOldest() {
	if w.floor == w.next {
		w.oldest.Store(0)
		return
	}
	w.oldest.Store(w.entry(w.floor).second)
}

// covers is how far back a repeat is recognised.
func (w *window) covers(now time.Time) time.Duration {
	oldest := w.oldest.Load()
	if oldest == 0 {
		return 0
	}
	return max(0, now.Sub(time.Unix(int64(oldest), 0)))
}

const warmedAtOnce = 256

func (w *window) rebuild(log *spool.Log) error {
	head, _ := log.Head()
	count := min(head.Seq, uint64(len(w.ring)))
	err := log.Tags(spool.Position{Seq: head.Seq - count}, w.put)
	for seq := w.floor; seq < w.next; seq++ {
		// As in warm.
		if (seq-w.floor)%warmedAtOnce == 0 {
			for ahead := seq; ahead < min(seq+warmedAtOnce, w.next); ahead++ {
				w.warmed += uint32(*w.bucket(&w.entry(ahead).tag))
			}
		}
		w.link(seq)
	}
	w.noteOldest()
	return err
}
