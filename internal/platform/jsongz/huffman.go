package jsongz

import (
	"math/bits"
	"slices"
)

// maxWidth is below what deflate allows, so that four tokens go between two flushes, and an Inflater's
// tables are small. Parts are stored, so it must never be lowered.
const maxWidth = 12

// reversed turns a Huffman code round, since deflate writes those from their highest bit.
func reversed(n, width uint) code { return newCode(uint(bits.Reverse16(uint16(n)))>>(16-width), width) }

// assignCodes gives each symbol that occurs its canonical Huffman code. It spoils counts.
func assignCodes(codes []code, counts []uint32) {
	// With fewer than two symbols the code would be incomplete, which some decoders refuse.
	counts[0], counts[1] = max(counts[0], 1), max(counts[1], 1)
	// Rare symbols count as less rare, which mostly keeps the first tree within maxWidth.
	var total uint32
	for _, n := range counts {
		total += n
	}
	for i, n := range counts {
		if n > 0 {
			counts[i] = max(n, total>>(maxWidth-1))
		}
	}
	for !assignWidths(codes, counts) {
		for i, n := range counts {
			counts[i] = (n + 1) / 2 // The more alike the counts, the flatter the tree.
		}
	}
	numberCodes(codes)
}

// numberCodes takes codes that have only their widths. Those of one width follow one another, and
// begin behind all shorter ones.
func numberCodes(codes []code) {
	var next [maxWidth + 2]uint
	for _, c := range codes {
		if c.width() > 0 {
			next[c.width()+1] += 2
		}
	}
	for width := 1; width <= maxWidth; width++ {
		next[width] += 2 * next[width-1]
	}
	for i, c := range codes {
		codes[i] = reversed(next[c.width()], c.width())
		next[c.width()]++
	}
}

// assignWidths builds the Huffman tree, and reports whether it is within maxWidth.
func assignWidths(codes []code, counts []uint32) bool {
	const symbolBits = 9
	leaves := make([]uint32, 0, symbols)
	for symbol, n := range counts {
		if n > 0 {
			leaves = append(leaves, n<<symbolBits|uint32(symbol))
		}
	}
	slices.Sort(leaves)

	// Inner nodes follow the leaves. They too come in order of weight, so the lightest node that has
	// no parent yet is at the front of one or the other.
	var nodes [2 * symbols]struct{ weight, parent, depth uint32 }
	for i, leaf := range leaves {
		nodes[i].weight = leaf >> symbolBits
	}
	root := 2*len(leaves) - 2
	for leaf, inner, parent := 0, len(leaves), len(leaves); parent <= root; parent++ {
		for range 2 {
			front := &inner
			if leaf < len(leaves) && (inner == parent || nodes[leaf].weight <= nodes[inner].weight) {
				front = &leaf
			}
			nodes[*front].parent = uint32(parent)
			nodes[parent].weight += nodes[*front].weight
			*front++
		}
	}
	for i := root - 1; i >= 0; i-- {
		nodes[i].depth = nodes[nodes[i].parent].depth + 1
		if nodes[i].depth > maxWidth {
			return false
		}
	}

	clear(codes)
	for i, leaf := range leaves {
		codes[leaf&(1<<symbolBits-1)] = newCode(0, uint(nodes[i].depth))
	}
	return true
}
