package cli

import (
	"strings"
	"testing"
	"time"
)

var testNow = time.Date(2026, 3, 15, 12, 0, 0, 0, time.UTC)

func TestTimesAreReadInEveryForm(t *testing.T) {
	for text, want := range map[string]string{
		"90m":                       "2026-03-15T10:30:00Z",
		"-2h":                       "2026-03-15T10:00:00Z",
		"7d":                        "2026-03-08T12:00:00Z",
		"1.5d":                      "2026-03-14T00:00:00Z",
		"1d12h":                     "2026-03-14T00:00:00Z",
		"2w":                        "2026-03-01T12:00:00Z",
		"2026-03-01":                "2026-03-01T00:00:00Z",
		"2026-03-01 09:30":          "2026-03-01T09:30:00Z",
		"2026-03-01T09:00:00+02:00": "2026-03-01T07:00:00Z",
		"":                          "0001-01-01T00:00:00Z",
	} {
		got, err := parseTime("--since", text, testNow)
		if err != nil || got.UTC().Format(time.RFC3339) != want {
			t.Errorf("%q is %v (%v), want %s", text, got, err, want)
		}
	}
}

func TestARangeThatHoldsNothingIsRefused(t *testing.T) {
	for _, c := range []struct{ since, until, want string }{
		{"yesterday", "", `--since "yesterday" must be like`},
		{"1d", "1.2.3d", `--until "1.2.3d" must be like`},
		{"999999d", "", "must be like"},
		{"2026-03-16", "", "is in the future"},
		{"1d", "2d", "must be later than"},
	} {
		_, _, err := parseRange(c.since, c.until, testNow)
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q to %q: got %v, want %q", c.since, c.until, err, c.want)
		}
	}
}
