package event

import (
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const timeLayout = "2006-01-02T15:04:05.000Z"

// inRange reports whether a time in Unix milliseconds has a year from 1 to 9999.
func inRange(ms int64) bool { return ms >= -62135596800000 && ms <= 253402300799999 }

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

	otherLayouts = []string{
		time.RFC3339, "2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05Z07", "2006-01-02T15:04:05",
		"2006-01-02T15:04:05 Z07:00", "2006-01-02T15:04:05 Z0700", "2006-01-02T15:04:05 UTC", time.DateOnly,
	}
)

// readTime returns a client's time in Unix milliseconds.
func readTime(v value) (ms int64, ok bool) {
	if ms, ok := readUsualTime(v); ok {
		return ms, true
	}
	text := v.text()
	if len(text) == 0 || len(text) > 64 {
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

// readUsualTime reads JavaScript's toISOString, which is timeLayout, for the days that every month has.
func readUsualTime(v value) (ms int64, ok bool) {
	if len(v) != len(timeLayout)+2 || string([]byte{v[0], v[5], v[8], v[11], v[14], v[17], v[20], v[24]}) != `"--T::.Z` {
		return 0, false
	}
	ok = true
	two := func(i int, least, most byte) int {
		tens, units := v[i]-'0', v[i+1]-'0'
		n := tens*10 + units
		ok = ok && tens <= 9 && units <= 9 && least <= n && n <= most
		return int(n)
	}
	year, month, day := two(1, 1, 99)*100+two(3, 0, 99), two(6, 1, 12), two(9, 1, 28)
	t := time.Date(year, time.Month(month), day, two(12, 0, 23), two(15, 0, 59), two(18, 0, 59), 0, time.UTC)
	milli := two(21, 0, 99)*10 + two(22, 0, 99)%10
	return t.UnixMilli() + int64(milli), ok
}

func readOtherTime(text string) (ms int64, ok bool) {
	if text = strings.ToUpper(strings.TrimSpace(text)); epochText.MatchString(text) {
		return readEpoch(text)
	}
	if len(text) >= len(time.DateTime) {
		text = strings.Replace(text[:11], " ", "T", 1) + text[11:]
		if text[16:19] == ":60" { // RFC 3339 has leap seconds, and package time does not.
			text = text[:16] + ":59" + text[19:]
		}
	}
	for _, layout := range otherLayouts {
		if t, err := time.Parse(layout, text); err == nil {
			return t.UnixMilli(), inRange(t.UnixMilli())
		}
	}
	return 0, false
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
