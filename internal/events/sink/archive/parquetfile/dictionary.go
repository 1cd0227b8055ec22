package parquetfile

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"

	"github.com/zeebo/xxh3"
)

// A dictionary is full at maxDictionarySize, or at maxEntries, which leaves half of its 65,536 slots empty.
const maxDictionarySize, maxEntries = 4 << 20, 1 << 15

// A dictionary numbers a column's distinct values. Unlike a map it keeps them only once, in the form
// that their page needs, and so allocates nothing and misses the cache less.
type dictionary struct {
	// page has the values in order, each behind its length.
	page []byte
	// starts has the offset in page of each value's length.
	starts []uint32
	// slots is a hash table with linear probing. It has an index plus one, or 0.
	slots []uint16
}

func (d *dictionary) len() int { return len(d.starts) }

func (d *dictionary) isFull() bool { return d.len() == maxEntries || len(d.page) >= maxDictionarySize }

// index returns a value's number. The dictionary must not be full.
func (d *dictionary) index(value []byte) (index int32, isNew bool) {
	if d.slots == nil {
		d.slots = make([]uint16, 2*maxEntries)
	}
	slot := uint16(xxh3.HashSeed(value, hashSeed))
	for ; d.slots[slot] != 0; slot++ {
		index = int32(d.slots[slot] - 1)
		if bytes.Equal(d.value(index), value) {
			return index, false
		}
	}
	d.starts = append(d.starts, uint32(len(d.page)))
	d.page = appendPlain(d.page, value)
	d.slots[slot] = uint16(d.len())
	return int32(d.len() - 1), true
}

// hashSeed keeps senders from choosing values that collide. The files do not depend on it.
var hashSeed = rand.Uint64()

func (d *dictionary) value(index int32) []byte {
	entry := d.page[d.starts[index]:]
	return entry[4:][:binary.LittleEndian.Uint32(entry)]
}

// reset keeps only room that was put to use, or each column in turn could be left with a full page.
func (d *dictionary) reset() {
	if len(d.page) < cap(d.page)/4*3 {
		d.page = nil
	}
	d.page, d.starts = d.page[:0], d.starts[:0]
	clear(d.slots)
}

// appendPlain appends a value in Parquet's plain encoding.
func appendPlain(values, value []byte) []byte {
	values = binary.LittleEndian.AppendUint32(values, uint32(len(value)))
	return append(values, value...)
}
