package live

import (
	"regexp"
	"slices"
	"strings"

	"hotpath/internal/platform/config"
)

// A Locator is a BackEnd that needs more than the URL to say where a document is kept.
type Locator interface {
	// Location is text that is equal for one place, with parameters left as they are written.
	Location(url config.URL) string
}

// A location is where an entry's documents are kept. Names alone cannot keep a private document
// private: the public race-{id} in {id}.json would read the private {id}.paid.json as race-1.paid.
type location struct {
	template string
	// gapped is the template with a gap for each parameter.
	gapped string
	// form ignores case, as some file systems do.
	form *regexp.Regexp
	// fixed is the length without parameters.
	fixed int
}

func (d *DocumentConfig) locate() location {
	template := string(d.URL)
	if locator, ok := d.BackEnd.(Locator); ok {
		template = locator.Location(d.URL)
	}
	const gap = "\x00"
	gapped := Scope{Parameters: parametersOf(d.Name)}.Sample(gap).Fill(template)
	// A template that is not UTF-8 would not compile.
	form := strings.ReplaceAll(regexp.QuoteMeta(strings.ToValidUTF8(gapped, "\ufffd")), gap, `[\w.\x00-]+`)
	return location{template, gapped, regexp.MustCompile("(?i)^" + form + "$"), len(gapped) - strings.Count(gapped, gap)}
}

// trespasses reports whether a name of the pattern e leads to where a private entry keeps its documents.
func (s *settings) trespasses(e *entry, p Parameters) bool {
	place := p.Fill(e.location.template)
	return slices.ContainsFunc(s.entries, func(other *entry) bool {
		return other.isPrivate() && other.location.form.MatchString(place) && e.yieldsTo(other)
	})
}

// yieldsTo reports whether a place that fits both entries is the private one's. Of two private entries
// the longer is meant. A public one keeps it only if all its places fit the other, which shows intent.
func (e *entry) yieldsTo(private *entry) bool {
	if e.isPrivate() {
		return private.location.fixed > e.location.fixed
	}
	return !private.location.form.MatchString(e.location.gapped)
}
