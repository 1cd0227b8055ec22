package cli

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// timeUsage ends the help of a flag that takes a time.
const timeUsage = "an RFC 3339 `time`, a date (UTC), or how long ago, such as 90m or 7d"

var timeLayouts = []string{time.RFC3339, "2006-01-02T15:04:05", time.DateTime, "2006-01-02T15:04", "2006-01-02 15:04", time.DateOnly}

// parseRange reads --since and --until. One that was not given comes back as the zero time.
func parseRange(sinceText, untilText string, now time.Time) (since, until time.Time, err error) {
	since, err = parseTime("--since", sinceText, now)
	if err != nil {
		return since, until, err
	}
	until, err = parseTime("--until", untilText, now)
	switch {
	case err != nil:
		return since, until, err
	case since.After(now):
		return since, until, fmt.Errorf("--since %s is in the future; without a zone it is read as UTC", sinceText)
	case !until.IsZero() && !until.After(since):
		return since, until, fmt.Errorf("--until %s must be later than --since %s", untilText, sinceText)
	}
	return since, until, nil
}

// parseTime reads the value of a flag. An empty one is the zero time.
func parseTime(flag, text string, now time.Time) (time.Time, error) {
	text = strings.TrimSpace(text)
	if text == "" {
		return time.Time{}, nil
	}
	if ago, ok := parseAgo(text); ok {
		return now.Add(-ago), nil
	}
	for _, layout := range timeLayouts {
		if t, err := time.Parse(layout, text); err == nil {
			return t, nil
		}
	}
	return time.Time{}, fmt.Errorf("%s %q must be like 2026-03-01T09:00:00Z, 2026-03-01, 90m or 7d", flag, text)
}

var daysOrWeeks = regexp.MustCompile(`[0-9.]+[dw]`)

// parseAgo reads a Go duration that may also have days of 24 hours, and weeks: 7d, 1d12h, 2w.
func parseAgo(text string) (time.Duration, bool) {
	inHours := daysOrWeeks.ReplaceAllStringFunc(text, func(part string) string {
		count, err := strconv.ParseFloat(part[:len(part)-1], 64)
		if err != nil {
			return part
		}
		hours := count * 24
		if strings.HasSuffix(part, "w") {
			hours *= 7
		}
		return strconv.FormatFloat(hours, 'f', -1, 64) + "h"
	})
	ago, err := time.ParseDuration(inHours)
	return ago.Abs(), err == nil
}
