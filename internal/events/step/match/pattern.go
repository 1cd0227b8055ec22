package match

import "bytes"

// A Pattern is text in which * stands for any text, and \* for a star. It has the parts between the stars.
type Pattern [][]byte

// NewPattern reads a pattern.
func NewPattern(text string) Pattern {
	p := Pattern{nil}
	for i := 0; i < len(text); i++ {
		if text[i] == '*' {
			p = append(p, nil)
			continue
		}
		if text[i] == '\\' && i+1 < len(text) && text[i+1] == '*' {
			i++
		}
		p[len(p)-1] = append(p[len(p)-1], text[i])
	}
	return p
}

// Matches reports whether the pattern covers the whole text.
func (p Pattern) Matches(text []byte) bool {
	if len(p) == 1 {
		return bytes.Equal(text, p[0])
	}
	text, ok := bytes.CutPrefix(text, p[0])
	for i := 1; ok && i < len(p)-1; i++ {
		_, text, ok = bytes.Cut(text, p[i])
	}
	return ok && bytes.HasSuffix(text, p[len(p)-1])
}
