package spool

import (
	"hotpath/internal/platform/config"
	"hotpath/internal/platform/health"
)

// Assess judges the log and its disk. Whether it takes events is for its writer to report.
func (l *Log) Assess(a *health.Assessment) {
	usage := l.Usage()
	if usage.UndeliveredBytes > usage.MaxBytes/2 {
		a.Warn("SpoolFilling", "", "The spool has %v of undelivered events. At %v, events are refused.", config.Size(usage.UndeliveredBytes), config.Size(usage.MaxBytes))
	}
	if usage.Damaged > 0 {
		a.Fail("SpoolDamaged", "", "The spool was found unreadable or deleted in %s. The log has the cause.", health.Count(usage.Damaged, "place"))
	}
	free, minFree := config.Size(health.Total(l.metrics.free)), l.config.Load().MinFree
	if free < 2*minFree {
		a.Warn("DiskFilling", "", "The spool's disk has %v free. Under %v, events are refused.", free, minFree)
	}
	failures := a.Recent("spool write failures", health.Total(l.metrics.failures))
	if failures > 0 {
		a.Fail("SpoolWritesFailing", "", "%s to the spool failed in the last 5 minutes, and those events got a 503. The log has the cause.", health.Count(failures, "write"))
	}
}
