package live

import (
	"fmt"
	"math/big"
	"regexp"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// A rank is the value of a document's version field, as a decimal with up to nine places. Clients
// are sent its text, so that they order versions exactly as every node does without reading the
// field themselves.
type rank struct {
	text  string
	value *big.Rat
	// time is set if the field holds one.
	time time.Time
}

func (r rank) before(other rank) bool {
	return r.value != nil && other.value != nil && r.value.Cmp(other.value) < 0
}

var (
	// The bounds keep a hostile exponent from costing memory.
	decimal = regexp.MustCompile(`^-?\d{1,40}(\.\d{1,40})?([eE][+-]?\d{1,2})?$`)
	// A time with no zone counts as UTC. Parsing takes a fraction after the seconds of any layout.
	timeLayouts = []string{time.RFC3339, "2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05"}
)

// rankOf reads the version field of a valid document. field is a key, or keys joined by dots.
func rankOf(body []byte, field string) (rank, error) {
	if field == "" {
		return rank{}, nil
	}
	value := jsontext.Value(body)
	for key := range strings.SplitSeq(field, ".") {
		var members map[string]jsontext.Value
		if json.Unmarshal(value, &members, lenient...) != nil || members[key] == nil {
			return rank{}, fmt.Errorf("%w: it has no field %q", errNoVersion, field)
		}
		value = members[key]
	}
	text := string(value)
	if unquoted, err := jsontext.AppendUnquote(nil, value); err == nil {
		text = string(unquoted)
	}
	number, moment := parseRank(text)
	if number == nil {
		return rank{}, fmt.Errorf("%w: %s is %.60s, not a number or a time such as 2028-11-07T20:00:00Z", errNoVersion, field, value)
	}
	text = strings.TrimSuffix(strings.TrimRight(number.FloatString(9), "0"), ".")
	number.SetString(text)
	return rank{text, number, moment}, nil
}

func parseRank(text string) (*big.Rat, time.Time) {
	if decimal.MatchString(text) {
		number, _ := new(big.Rat).SetString(text)
		return number, time.Time{}
	}
	for _, layout := range timeLayouts {
		if t, err := time.Parse(layout, strings.Replace(text, " ", "T", 1)); err == nil {
			return new(big.Rat).Add(big.NewRat(t.Unix(), 1), big.NewRat(int64(t.Nanosecond()), 1e9)), t
		}
	}
	return nil, time.Time{}
}
