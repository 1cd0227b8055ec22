package config

import (
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"
)

// An odd space looks like a space, or like nothing, but is text to YAML. Web pages and word
// processors put them into what is copied from them.
const oddSpace = `[\x{00A0}\x{1680}\x{2000}-\x{200D}\x{202F}\x{205F}\x{2060}\x{3000}\x{FEFF}]`

var startsWithOddSpace = regexp.MustCompile(`^` + oddSpace)

// misplacedSpace finds one where YAML needs a real space or none: in the indentation, after a dash,
// or beside a key's colon.
var misplacedSpace = regexp.MustCompile(`^[ \t-]*(` + oddSpace + `)|^[^#]*?\w(?::(` + oddSpace + `)|(` + oddSpace + `)+:)`)

// oddSpaces explains each such space in a text that has problems, since their own messages would not.
func (d *Document) oddSpaces() (errs []error) {
	for i, line := range strings.Split(d.text, "\n") {
		match := misplacedSpace.FindStringSubmatch(line)
		if match == nil {
			continue
		}
		space, _ := utf8.DecodeRuneInString(match[1] + match[2] + match[3])
		name := "an unusual space"
		if space == '\u00a0' {
			name = "a no-break space"
		}
		errs = append(errs, fmt.Errorf("%s:%d: has %s (%U), which YAML reads as text; type an ordinary space in its place", d.name, i+1, name, space))
	}
	return errs
}
