package event

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"hotpath/internal/platform/rawjson"
)

const timeLayout = "2006-01-02T15:04:05.000Z"

// inRange reports whether a time in Unix milliseconds has a year from 1 to 9999. The very first
// moment is out, since Go and C# send it for a time that was never set.
func inRange(ms int64) bool { return ms > -62135596800000 && ms <= 253402300799999 }

// appendTime is AppendFormat with timeLayout, at a quarter of the cost.
func appendTime(b []byte, ms int64) []byte {
	t := time.UnixMilli(ms).UTC()
	year, month, day := t.Date()
	hour, minute, second := t.Clock()
	milli := t.Nanosecond() / 1e6
	tens := func(n int) byte { return byte('0' + uint(n)/10%10) }
	units := func(n int) byte { return byte('0' + uint(n)%10) }
	return append(b,
		tens(year/100), units(year/100), tens(year), units(year), '-', tens(int(month)), units(int(month)), '-', tens(day), units(day),
		'T', tens(hour), units(hour), ':', tens(minute), units(minute), ':', tens(second), units(second),
		'.', units(milli/100), tens(milli), units(milli), 'Z')
}

var (
	// Text counts as an epoch only from nine digits on, so that "2020" and "20200102" are not
	// quietly read as moments of 1970.
	epochText = regexp.MustCompile(`^\d{9,}(\.\d+)?$`)

	// yearFirst matches RFC 3339 and its loose relatives, in upper case. Its groups are the year,
	// month, day, hour, minute, second and fraction, and the zone's signed hours and its minutes.
	yearFirst = regexp.MustCompile(`^(\d{4})[-/](\d\d?)[-/](\d\d?)` +
		`(?:[T ](\d\d?):(\d\d?)(?::(\d\d?)([.,]\d+)?)?` +
		` ?(?:Z|UTC|GMT|([+-]\d\d)(?::?(\d\d))?` +
		`(?: [A-Z0-9+-]+)?(?: M=[+-][\d.]+)?)?` + // Go prints the zone's name, and its monotonic clock.
		`)?$`)

	// zoneName is what JavaScript and Java print behind an offset.
	zoneName = regexp.MustCompile(`(\d|Z)(?: \(.*\)|\[.*\])$`)

	// Each of these has an offset or is in UTC. A zone's abbreviation alone could mean several.
	otherLayouts = []string{"20060102T150405Z0700", "Mon, 2 Jan 2006 15:04:05 GMT", "Mon, 2 Jan 2006 15:04:05 -0700", "Mon Jan 2 2006 15:04:05 GMT-0700"}
)

// readTime returns a client's time in Unix milliseconds.
func readTime(v value) (ms int64, ok bool) {
	if ms, ok := UsualTime(v); ok {
		return ms, true
	}
	text := v.text()
	if len(text) == 0 || len(text) > 128 {
		return 0, false
	}
	if v.kind() == '0' {
		return readEpoch(string(text))
	}
	t, err := time.Parse(time.RFC3339, string(text))
	if err != nil {
		return readOtherTime(string(text))
	}
	return t.UnixMilli(), inRange(t.UnixMilli())
}

// UsualTime reads a JSON string in the form of JavaScript's toISOString, which stored times have too. It is
// a fast path, and takes only the years from 100 on.
func UsualTime[T rawjson.JSON](v T) (ms int64, ok bool) {
	if len(v) != len(timeLayout)+2 || [...]byte{v[0], v[5], v[8], v[11], v[14], v[17], v[20], v[24]} != [...]byte{'"', '-', '-', 'T', ':', ':', '.', 'Z'} {
		return 0, false
	}
	ok = true
	two := func(i int, least, most byte) int {
		tens, units := v[i]-'0', v[i+1]-'0'
		n := tens*10 + units
		ok = ok && tens <= 9 && units <= 9 && least <= n && n <= most
		return int(n)
	}
	year, month, day := two(1, 1, 99)*100+two(3, 0, 99), two(6, 1, 12), two(9, 1, 31)
	t := time.Date(year, time.Month(month), day, two(12, 0, 23), two(15, 0, 59), two(18, 0, 59), 0, time.UTC)
	milli := two(21, 0, 99)*10 + two(22, 0, 99)%10
	return t.UnixMilli() + int64(milli), ok && (day <= 28 || t.Day() == day)
}

func readOtherTime(text string) (ms int64, ok bool) {
	text = strings.ToUpper(strings.TrimSpace(text))
	if epochText.MatchString(text) {
		return readEpoch(text)
	}
	text = zoneName.ReplaceAllString(text, "$1")
	layouts := otherLayouts
	if parts := yearFirst.FindStringSubmatch(text); parts != nil {
		text, layouts = asRFC3339(parts[1:]), []string{time.RFC3339}
	}
	for _, layout := range layouts {
		if t, err := time.Parse(layout, text); err == nil {
			return t.UnixMilli(), inRange(t.UnixMilli())
		}
	}
	return 0, false
}

// asRFC3339 spells out the groups of yearFirst. What is absent is zero.
func asRFC3339(p []string) string {
	if p[5] == "60" { // RFC 3339 has leap seconds, and package time does not.
		p[5] = "59"
	}
	return fmt.Sprintf("%s-%02s-%02sT%02s:%02s:%02s%s%s:%02s", p[0], p[1], p[2], p[3], p[4], p[5], p[6], cmp.Or(p[7], "+00"), p[8])
}

// readEpoch takes a number for seconds up to the year 5138, which as milliseconds is in 1973.
func readEpoch(text string) (ms int64, ok bool) {
	n, err := strconv.ParseFloat(text, 64)
	if math.Abs(n) < 1e11 {
		n = math.Round(n*1e6) / 1e3 // Rounding to microseconds undoes the error of a binary fraction.
	}
	if err != nil || math.Abs(n) > 1e15 {
		return 0, false
	}
	ms = int64(math.Floor(n))
	return ms, inRange(ms)
}
