package erased

import (
	"bytes"
	"crypto/sha256"
	"iter"
	"slices"
)

type (
	key    [16]byte
	digest [16]byte
)

// digest is SHA-256 with the key in front, cut in half, which rules out length extension. For a
// UUID that is one block, where an HMAC takes two.
func (k *key) digest(kind Kind, id []byte) digest {
	text := make([]byte, 0, 128)
	text = append(text, k[:]...)
	text = append(text, byte(kind))
	sum := sha256.Sum256(append(text, id...))
	return digest(sum[:len(digest{})])
}

// A group is the entries under one key. A list has several once it has met one that began elsewhere.
// It is two arrays without pointers, so an id takes 30 bytes and the collector has nothing to follow.
type group struct {
	key key
	// index is in the order of its hashes, once the group is finished.
	index   []indexed
	entries []byte
	filter  filter
}

type indexed struct {
	hash digest
	// start is the entry's place in the group's entries.
	start uint32
}

func compareHashes(a, b indexed) int { return bytes.Compare(a.hash[:], b.hash[:]) }

func (g *group) entryAt(i indexed) packed {
	p, _ := cutSized(g.entries[i.start:])
	return p
}

// find returns nil if the group has no such entry.
func (g *group) find(hash digest) packed {
	if !g.filter.mayHave(&hash) {
		return nil
	}
	i, found := slices.BinarySearchFunc(g.index, indexed{hash: hash}, compareHashes)
	if !found {
		return nil
	}
	return g.entryAt(g.index[i])
}

// add takes entries in any order, and the same hash more than once, until finish is called.
func (g *group) add(hash digest, p packed) {
	g.index = append(g.index, indexed{hash, uint32(len(g.entries))})
	g.entries = appendSized(g.entries, p)
}

// finish returns the group in order, with the entries of each hash merged. Groups that have the
// same entries then have the same bytes.
func (g *group) finish() *group {
	if !g.isInOrder() {
		slices.SortFunc(g.index, compareHashes)
		g = g.merge(&group{key: g.key})
	}
	g.filter = newFilter(g.index)
	return g
}

func (g *group) isInOrder() bool {
	for i := 1; i < len(g.index); i++ {
		if compareHashes(g.index[i-1], g.index[i]) >= 0 {
			return false
		}
	}
	return true
}

// merge takes a group with the same key. It counts first, so that it allocates no more than the result needs.
func (g *group) merge(other *group) *group {
	entries, size := 0, 0
	for _, p := range union(g, other) {
		entries++
		size += len(p) + 1 + len(p)>>7
	}
	merged := &group{key: g.key, index: make([]indexed, 0, entries), entries: make([]byte, 0, size)}
	for hash, p := range union(g, other) {
		merged.add(hash, p)
	}
	return merged
}

// covers reports whether other has nothing new.
func (g *group) covers(other *group) bool {
	for _, i := range other.index {
		known := g.find(i.hash)
		if !bytes.Equal(known, mergePacked(known, other.entryAt(i))) {
			return false
		}
	}
	return true
}

// union yields each hash of two sorted groups in order, with its entries merged.
func union(a, b *group) iter.Seq2[digest, packed] {
	return func(yield func(digest, packed) bool) {
		left, right := a.index, b.index
		for len(left)+len(right) > 0 {
			var hash digest
			if len(right) == 0 || len(left) > 0 && compareHashes(left[0], right[0]) <= 0 {
				hash = left[0].hash
			} else {
				hash = right[0].hash
			}
			var merged packed
			for ; len(left) > 0 && left[0].hash == hash; left = left[1:] {
				merged = mergePacked(merged, a.entryAt(left[0]))
			}
			for ; len(right) > 0 && right[0].hash == hash; right = right[1:] {
				merged = mergePacked(merged, b.entryAt(right[0]))
			}
			if !yield(hash, merged) {
				return
			}
		}
	}
}

// mergePacked takes nil for a.
func mergePacked(a, b packed) packed {
	if a == nil || bytes.Equal(a, b) {
		return b
	}
	first, second := a.unpack(), b.unpack()
	merged := first.merge(&second)
	return merged.appendPacked(nil)
}
