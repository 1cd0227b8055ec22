// Package healthtest lets a part's tests see what it finds.
package healthtest

import (
	"strings"

	"hotpath/internal/platform/health"
)

// Report assesses a part once. All that its counters have counted is recent.
func Report(assess func(*health.Assessment)) health.Report {
	return health.NewMonitor(func() []health.Part { return []health.Part{{Assess: assess}} }).Report()
}

// Findings gives each finding of the [Report] as its level, check and subject, such as "failing SinkDown crm".
func Findings(assess func(*health.Assessment)) (found []string) {
	for _, f := range Report(assess).Findings {
		found = append(found, strings.TrimSpace(string(f.Level)+" "+f.Check+" "+f.Subject))
	}
	return found
}
