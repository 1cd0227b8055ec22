package live

import (
	"regexp"
	"slices"
	"strings"

	"hotpath/internal/platform/config"
)

var (
	placeholder = regexp.MustCompile(`\{([a-z][a-z0-9_]*)\}`)
	validName   = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$`)
)

// parameterValue has no slash and no leading dot, so it cannot leave a folder, and nothing that a
// URL or a JSON string would have to escape.
const parameterValue = `([A-Za-z0-9_` + anyValue + `-][A-Za-z0-9_.` + anyValue + `-]*?)`

// anyValue stands for a parameter when patterns are compared. No valid name has it.
const anyValue = "*"

// Parameters has the values that one document's name gives to its pattern's parameters.
type Parameters map[string]string

// Fill replaces each {parameter} in text with its value. Other braces stay as they are.
func (p Parameters) Fill(text string) string {
	for name, value := range p {
		text = strings.ReplaceAll(text, "{"+name+"}", value)
	}
	return text
}

// A Scope is what a back end's settings must fit.
type Scope struct {
	URL config.URL
	// Parameters are those in the document's name.
	Parameters []string
}

// IsIn reports whether text has any of the parameters.
func (s Scope) IsIn(text string) bool { return s.Sample("").Fill(text) != text }

// Sample gives every parameter the same value.
func (s Scope) Sample(value string) Parameters {
	sample := Parameters{}
	for _, name := range s.Parameters {
		sample[name] = value
	}
	return sample
}

// CheckAllIn reports a parameter that the setting at `at` leaves out. Without it, any number of
// made-up names would be copies of one document.
func (s Scope) CheckAllIn(at config.Place, text string) {
	for _, name := range s.Parameters {
		if !strings.Contains(text, "{"+name+"}") {
			at.Failf("must have {%s} in it, as the document's name does", name)
		}
	}
}

// CheckNoneIn reports a parameter in the part of the url that chooses a server.
func (s Scope) CheckNoneIn(at config.Place, server string) {
	if s.IsIn(server) {
		at.Key("url").Failf("has a parameter where it would let viewers choose the server")
	}
}

// A pattern is a name with parameters, such as race-{id}.
type pattern struct {
	parameters []string
	form       *regexp.Regexp
}

func newPattern(name string) *pattern {
	var literals []string
	for _, literal := range placeholder.Split(name, -1) {
		literals = append(literals, regexp.QuoteMeta(literal))
	}
	return &pattern{parametersOf(name), regexp.MustCompile("^" + strings.Join(literals, parameterValue) + "$")}
}

func parametersOf(name string) (parameters []string) {
	for _, match := range placeholder.FindAllStringSubmatch(name, -1) {
		parameters = append(parameters, match[1])
	}
	return parameters
}

// match returns nil if name does not fit. Where it fits in several ways, earlier values are shortest.
func (p *pattern) match(name string) Parameters {
	if !validName.MatchString(name) {
		return nil
	}
	values := p.form.FindStringSubmatch(name)
	if values == nil {
		return nil
	}
	parameters := Parameters{}
	for i, parameter := range p.parameters {
		parameters[parameter] = values[1+i]
	}
	return parameters
}

// checkPattern validates a name that may have parameters, and returns them.
func checkPattern(at config.Place, name string, taken map[string]bool) []string {
	if !strings.ContainsAny(name, "{}") {
		at.CheckName(name, taken)
		return nil
	}
	parameters := parametersOf(name)
	shape := strings.ToLower(placeholder.ReplaceAllString(name, "{}"))
	distinct := slices.Compact(slices.Sorted(slices.Values(parameters)))
	switch {
	case !validName.MatchString(placeholder.ReplaceAllString(name, "0")):
		at.Failf(`%q must be like "race-{id}": letters, digits, dots, dashes or underscores, and parameters in lower case`, name)
	case strings.Contains(shape, "{}{}"):
		at.Failf("%q needs something between its parameters, such as a dash", name)
	case len(distinct) < len(parameters):
		at.Failf("%q has the same parameter twice", name)
	case taken[shape]:
		at.Failf("%q matches the same names as an earlier pattern", name)
	}
	taken[shape] = true
	return parameters
}
