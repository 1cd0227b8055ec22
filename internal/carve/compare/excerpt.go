package compare

import (
	"fmt"
	"slices"
	"strings"
)

const (
	// contextLines are kept on each side of a line that differs.
	contextLines = 3
	// lookAhead is how many lines, on both sides together, are tried to find where two texts agree again.
	lookAhead = 200
	shownLine = 400
)

// Replies is [Redactor.Message] for two replies that are to be read side by side. If either body is
// too long to show whole, both are cut down to the lines around their differences.
func (x *Redactor) Replies(left, right Reply) (Message, Message) {
	l, r := x.wholeMessage(left.Header, left.Body), x.wholeMessage(right.Header, right.Body)
	if max(len(l.Body), len(r.Body)) > shownBody {
		l.Body, r.Body = excerpts(strings.Split(l.Body, "\n"), strings.Split(r.Body, "\n"))
		l.Truncated, r.Truncated = true, true
	}
	return l, r
}

func excerpts(left, right []string) (string, string) {
	var l, r strings.Builder
	for len(left)+len(right) > 0 && max(l.Len(), r.Len()) < shownBody {
		equal := 0
		for equal < min(len(left), len(right)) && left[equal] == right[equal] {
			equal++
		}
		for _, line := range abridge(left[:equal]) {
			fmt.Fprintln(&l, clip(line, shownLine))
			fmt.Fprintln(&r, clip(line, shownLine))
		}
		left, right = left[equal:], right[equal:]

		i, j := nextAgreement(left, right)
		writeDiffering(&l, left[:i], right[:j])
		writeDiffering(&r, right[:j], left[:i])
		left, right = left[i:], right[j:]
	}
	return clip(l.String(), shownBody), clip(r.String(), shownBody)
}

// abridge keeps the ends of a run of equal lines.
func abridge(equal []string) []string {
	omitted := len(equal) - 2*contextLines
	if omitted <= 1 {
		return equal
	}
	return slices.Concat(equal[:contextLines], []string{fmt.Sprintf("⋯ %d equal lines", omitted)}, equal[len(equal)-contextLines:])
}

// nextAgreement returns the fewest lines to pass over on each side before two in a row are equal.
// Failing that, it takes a stretch of both to differ.
func nextAgreement(left, right []string) (int, int) {
	for skipped := 1; skipped <= lookAhead; skipped++ {
		for i := max(0, skipped-len(right)); i <= min(skipped, len(left)); i++ {
			j := skipped - i
			if slices.Equal(left[i:min(i+2, len(left))], right[j:min(j+2, len(right))]) {
				return i, j
			}
		}
	}
	return min(lookAhead/2, len(left)), min(lookAhead/2, len(right))
}

// writeDiffering shows a long line from a little before where it departs from its counterpart.
func writeDiffering(out *strings.Builder, lines, counterparts []string) {
	for i, line := range lines {
		if i < len(counterparts) {
			line, _ = nearDifference(line, counterparts[i], shownLine)
		}
		fmt.Fprintln(out, clip(line, shownLine))
	}
}
