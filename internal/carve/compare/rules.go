package compare

import (
	"fmt"
	"math"
	"regexp"
	"slices"

	"golang.org/x/net/http/httpguts"

	"hotpath/internal/platform/config"
	"hotpath/internal/platform/jsonpath"
)

// Rules is a route's `compare` group of settings.
type Rules struct {
	// Headers must be equal in both replies. The default is Content-Type and Location.
	Headers []string `yaml:"headers"`
	// IgnoreHeaders are caching, cookie, CORS and security headers that the candidate may lose. By
	// default losing one is a difference.
	IgnoreHeaders []string `yaml:"ignore_headers"`
	// Ignore lists JSON paths to leave out, such as $..updated_at.
	Ignore []jsonpath.Path `yaml:"ignore"`
	// Unordered lists the JSON paths of arrays whose order does not matter.
	Unordered []jsonpath.Path `yaml:"unordered"`
	// Tolerance is how far apart two numbers may be. The default is 0.
	Tolerance float64 `yaml:"tolerance"`
	// RelativeTolerance is the same as a fraction of the larger number, from 0, the default, to 1.
	RelativeTolerance float64 `yaml:"relative_tolerance"`
	// Masks are regular expressions for what may differ in text, in JSON strings and in headers.
	Masks []Mask `yaml:"masks"`
	// Noise has the monolith asked again after a difference, and excuses what it changes by itself. It
	// is off by default.
	Noise bool `yaml:"noise"`
	// Redact names more headers, parameters and fields to hide in examples, beside credentials and card numbers.
	Redact []string `yaml:"redact"`
}

// SetDefaults implements config.Defaulter.
func (r *Rules) SetDefaults() { r.Headers = []string{"Content-Type", "Location"} }

// Check validates the settings.
func (r *Rules) Check(at config.Place) {
	CheckHeaders(at.Key("headers"), r.Headers)
	CheckHeaders(at.Key("ignore_headers"), r.IgnoreHeaders)
	config.Between(at.Key("tolerance"), r.Tolerance, 0, math.MaxFloat64)
	config.Between(at.Key("relative_tolerance"), r.RelativeTolerance, 0, 1)
	// A null in a list is never given to UnmarshalText.
	if slices.ContainsFunc(r.Masks, func(m Mask) bool { return m.pattern == nil }) {
		at.Key("masks").Failf("each mask must be a regular expression")
	}
	for key, paths := range map[string][]jsonpath.Path{"ignore": r.Ignore, "unordered": r.Unordered} {
		if slices.ContainsFunc(paths, jsonpath.Path.IsZero) {
			at.Key(key).Failf("each entry must be a path, such as $.items[*].id")
		}
	}
}

// CheckHeaders reports the entries of a list that cannot be the name of a header.
func CheckHeaders(at config.Place, names []string) {
	for i, name := range names {
		if !httpguts.ValidHeaderFieldName(name) {
			at.Index(i).Failf("%q is not the name of a header", name)
		}
	}
}

// A Mask is a regular expression for text that may differ.
type Mask struct{ pattern *regexp.Regexp }

// UnmarshalText compiles the mask.
func (m *Mask) UnmarshalText(text []byte) (err error) {
	m.pattern, err = regexp.Compile(string(text))
	if err != nil {
		m.pattern = new(regexp.Regexp) // It has been reported; Check need not.
		return fmt.Errorf("must be a regular expression in Go's syntax: %w", err)
	}
	return nil
}

func (r *Rules) mask(s string) string {
	for _, m := range r.Masks {
		s = m.pattern.ReplaceAllLiteralString(s, "[masked]")
	}
	return s
}
