package live

import (
	"cmp"
	"strings"

	"hotpath/internal/platform/config"
)

// byPrecedence is the order in which patterns are tried, so that the order of the settings cannot
// give a private name to an entry with other rules: private ones first, and among them the narrowest.
func byPrecedence(a, b *entry) int {
	weight := func(e *entry) int {
		if !e.isPrivate() {
			return -1
		}
		return len(placeholder.ReplaceAllString(e.Name, ""))
	}
	return cmp.Compare(weight(b), weight(a))
}

// checkOverlaps refuses the entries for which that order cannot settle who may see a name.
func (c *Config) checkOverlaps(at config.Place) {
	for j, private := range c.Documents {
		if !private.isPrivate() || !private.IsPattern() {
			continue
		}
		for i, d := range c.Documents {
			name := at.Index(i).Key("name")
			switch {
			case !d.isPrivate() && covers(private.Name, d.Name):
				name.Failf("%q is public, but fits the private pattern %q; give it a name that does not", d.Name, private.Name)
			case i > j && d.isPrivate() && d.IsPattern() && overlapsInPart(private.Name, d.Name):
				name.Failf("%q and %q are both private, and some names fit both; make them start differently", d.Name, private.Name)
			}
		}
	}
}

// covers reports whether every name that fits inner, which may be a pattern, fits outer.
func covers(outer, inner string) bool {
	return newPattern(outer).form.MatchString(placeholder.ReplaceAllString(inner, anyValue))
}

// overlapsInPart reports whether two patterns share names, though neither covers the other. Between
// its first parameter and its last, each can absorb whatever the other asks for, so only the ends count.
func overlapsInPart(a, b string) bool {
	textA, textB := placeholder.Split(a, -1), placeholder.Split(b, -1)
	startA, endA := textA[0], textA[len(textA)-1]
	startB, endB := textB[0], textB[len(textB)-1]
	startsAgree := strings.HasPrefix(startA, startB) || strings.HasPrefix(startB, startA)
	endsAgree := strings.HasSuffix(endA, endB) || strings.HasSuffix(endB, endA)
	return startsAgree && endsAgree && !covers(a, b) && !covers(b, a)
}
