package erased

import (
	"encoding/binary"
	"math/bits"
)

// A filter is a Bloom filter of a group's digests, with all of a digest's bits in one word. Nearly
// every event is of a user who is not erased, and the filter stays in the processor's cache where
// the entries do not. Its length is a power of two.
type filter []uint64

func newFilter(index []indexed) filter {
	const entriesPerWord = 8
	f := make(filter, 1<<bits.Len(uint(len(index)/entriesPerWord)))
	for i := range index {
		word, mask := f.place(&index[i].hash)
		*word |= mask
	}
	return f
}

func (f filter) place(hash *digest) (word *uint64, mask uint64) {
	index := int(binary.LittleEndian.Uint32(hash[:])>>1) & (len(f) - 1)
	return &f[index], 1<<(hash[4]%64) | 1<<(hash[5]%64) | 1<<(hash[6]%64) | 1<<(hash[7]%64)
}

func (f filter) mayHave(hash *digest) bool {
	word, mask := f.place(hash)
	return *word&mask == mask
}
