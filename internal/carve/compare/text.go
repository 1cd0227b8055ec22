package compare

import (
	"fmt"
	"hash/crc32"
	"regexp"
	"slices"
	"strings"
)

// word splits a line into runs of letters and digits, and the single characters between them.
var word = regexp.MustCompile(`(?s)[\pL\pN]+|.`)

// compareText reports differences word by word, so that noise in one word excuses no other.
func (r *Rules) compareText(left, right Reply) (found []Difference) {
	a, b := r.mask(string(left.Body)), r.mask(string(right.Body))
	if a == b {
		return nil
	}
	if !isReadable(left.Header, left.Body) || !isReadable(right.Header, right.Body) {
		return []Difference{{Path: bodyPath, left: text(describeBinary(left.Body)), right: text(describeBinary(right.Body))}}
	}
	aLines, bLines := slices.Collect(strings.Lines(a)), slices.Collect(strings.Lines(b))
	for n := range max(len(aLines), len(bLines)) {
		if n >= len(aLines) {
			return append(found, Difference{Path: bodyPath, left: absent{}, right: text(bLines[n])})
		}
		if n >= len(bLines) {
			return append(found, Difference{Path: bodyPath, left: text(aLines[n]), right: absent{}})
		}
		if aLines[n] == bLines[n] {
			continue
		}
		whole := Difference{Path: bodyPath, left: text(aLines[n]), right: text(bLines[n])}
		aWords, bWords := word.FindAllString(aLines[n], -1), word.FindAllString(bLines[n], -1)
		if len(aWords) != len(bWords) {
			return append(found, whole)
		}
		for i := range aWords {
			if aWords[i] == bWords[i] {
				continue
			}
			if len(found) == maxDifferences {
				return append(found, whole)
			}
			d := whole
			d.place = placeOfWord(n, i)
			found = append(found, d)
		}
	}
	return found
}

func placeOfWord(line, index int) string { return fmt.Sprint(line, ":", index) }

func describeBinary(body []byte) string {
	return fmt.Sprintf("(%d bytes, CRC-32 %08x)", len(body), crc32.ChecksumIEEE(body))
}
