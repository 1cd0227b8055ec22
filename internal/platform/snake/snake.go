// Package snake turns the names of events and properties into those of tables and columns.
package snake

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/segmentio/go-snakecase"
	"golang.org/x/text/unicode/norm"
)

// Case is Segment's snake case, but it keeps the letters and digits of scripts other than Latin. The
// result has single underscores between its words and at neither end, and may be empty.
func Case(text string) string {
	if !HasOtherScript(text) {
		return ASCII(text)
	}
	// Segment's rules find the words in a text of ASCII stand-ins, whose letters are then put back.
	var standIns []byte
	var letters []rune
	inScript := false
	for _, r := range norm.NFC.String(text) {
		// An accent, or a sign such as Japanese's long vowel, belongs to the letter before it.
		inScript = isOtherScript(r) || inScript && unicode.In(r, unicode.Mn, unicode.Lm)
		standIn := standInFor(r, inScript)
		standIns = append(standIns, standIn)
		if standIn != ' ' {
			letters = append(letters, unicode.ToLower(r))
		}
	}
	return strings.Map(func(r rune) rune {
		if r != '_' {
			r, letters = letters[0], letters[1:]
		}
		return r
	}, ASCII(string(standIns)))
}

// ASCII is Segment's own snake case, which drops all but ASCII letters and digits.
func ASCII(text string) string { return snakecase.Snakecase(text) }

// HasOtherScript reports whether Case keeps something of a text that ASCII drops.
func HasOtherScript(text string) bool { return strings.ContainsFunc(text, isOtherScript) }

func isOtherScript(r rune) bool {
	return r >= utf8.RuneSelf && unicode.In(r, unicode.L, unicode.M, unicode.Nd) &&
		!unicode.In(r, unicode.Latin, unicode.Common, unicode.Inherited)
}

func standInFor(r rune, inScript bool) byte {
	switch {
	case r < utf8.RuneSelf && (unicode.IsLetter(r) || unicode.IsDigit(r)):
		return byte(r)
	case !inScript:
		return ' '
	case unicode.IsUpper(r):
		return 'A'
	case unicode.IsDigit(r):
		return '0'
	}
	return 'a'
}
