package sinktest

import (
	"fmt"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"hotpath/internal/events/event"
)

// Stored returns the lines that ingest stores for these events of a source.
func Stored(t *testing.T, source string, events ...string) []string {
	t.Helper()
	arrival := &event.Arrival{ReceivedAt: time.Unix(1_800_000_000, 0), Source: source}
	lines := make([]string, len(events))
	for i, text := range events {
		var parser event.Parser
		require.NoError(t, parser.Scan([]byte(text), false))
		built, rejected, err := parser.Build(nil, arrival)
		require.NoError(t, err)
		if len(rejected) > 0 {
			t.Fatalf("%s: %.300s", rejected[0].Reason, text)
		}
		lines[i] = string(built[0].Line)
	}
	return lines
}

// Values returns each value in a JSON object under its path, such as `"properties"."items".0`. Two
// objects that mean the same have equal Values, however their keys are ordered and their strings and
// numbers are spelled.
func Values(object string) map[string]string {
	values := map[string]string{}
	collectValues(values, "", gjson.Parse(object))
	return values
}

func collectValues(values map[string]string, path string, v gjson.Result) {
	switch v.Type {
	case gjson.String:
		values[path] = strconv.Quote(v.Str)
	case gjson.Number:
		values[path] = ExactNumber(v.Raw)
	case gjson.JSON:
		prefix := strings.TrimPrefix(path+".", ".")
		values[path] = v.Raw[:1] + v.Raw[len(v.Raw)-1:] // which stays if it is empty
		for key, member := range v.ForEach {
			delete(values, path)
			step := strconv.Quote(key.Str)
			if v.IsArray() {
				step = fmt.Sprint(key.Num)
			}
			collectValues(values, prefix+step, member)
		}
	default:
		values[path] = v.Raw
	}
}

var hugeExponent = regexp.MustCompile(`[eE][+-]?\d{4}`)

// ExactNumber spells equal numbers alike. Other text, and a number too large to write out, stays as it is.
func ExactNumber(text string) string {
	if hugeExponent.MatchString(text) || gjson.Parse(text).Type != gjson.Number || !gjson.Valid(text) {
		return text
	}
	number, ok := new(big.Rat).SetString(text)
	if !ok {
		return text
	}
	return number.RatString()
}

// stamped gives a line the members that every stored event has. A padded line keeps its size.
func stamped(line string) string {
	const stamp = `"timestamp":"2027-01-15T07:59:59.123Z","receivedAt":"2027-01-15T08:00:00.000Z","sourceName":"web",`
	before, padding, padded := strings.Cut(line, `"padding":"`)
	if padded && len(padding) > len(stamp)+len(`"}`) {
		return before + stamp + `"padding":"` + padding[len(stamp):]
	}
	return "{" + stamp + line[1:]
}
