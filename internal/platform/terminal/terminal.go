// Package terminal makes users' text safe to print.
package terminal

import (
	"fmt"
	"strings"
	"unicode"
)

// Text escapes what a terminal would act on: control characters, line breaks and the marks that
// reorder text. The escapes are JSON's, so a line of JSON keeps its value.
func Text(s string) string {
	var b strings.Builder
	for _, r := range s {
		if unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp) {
			fmt.Fprintf(&b, `\u%04x`, r)
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

// Lines is Text for a message that people read. It keeps line breaks, and gives spaces for a tab.
func Lines(s string) string {
	lines := strings.Split(strings.ReplaceAll(s, "\t", "    "), "\n")
	for i, line := range lines {
		lines[i] = Text(line)
	}
	return strings.Join(lines, "\n")
}
