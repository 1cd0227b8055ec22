package app

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"hotpath/internal/platform/health"
	"hotpath/internal/serve/console"
	"hotpath/internal/serve/server"
)

const certificateNotice = 7 * 24 * time.Hour

// startMonitor returns once health can be asked for.
func (a *App) startMonitor() (stop func()) {
	a.monitor = health.NewMonitor(a.assessedParts)
	a.registry.MustRegister(a.monitor)
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	go func() {
		defer close(done)
		a.monitor.Run(ctx)
	}()
	return func() {
		cancel()
		<-done
	}
}

func (a *App) assessedParts() []health.Part {
	parts := []health.Part{{Name: "server", Assess: a.assess}}
	for _, p := range a.state.Load().ordered() {
		if p.assess != nil {
			parts = append(parts, health.Part{Name: p.kind.name, Assess: p.assess})
		}
	}
	return parts
}

// assess judges the process as a whole.
func (a *App) assess(found *health.Assessment) {
	if a.draining.Load() {
		found.Warn("Stopping", "", "The server is shutting down.")
	}
	console.AssessRequests(found, a.httpMetrics.Requests)
	server.AssessDescriptors(found)
	c := a.state.Load().config
	a.httpMetrics.AssessProxies(found, &c.Server, c.Ingest != nil && c.Ingest.RateLimitPerAddress > 0)
	a.assessCertificates(found)

	reload := a.reloads.last.Load()
	switch {
	case reload == nil:
	case reload.Error != "":
		found.Warn("ReloadFailed", "reload", "The last reload failed %v ago, so the old settings are in force: %s", found.Age(reload.Time), reload.Error)
	default:
		found.Note("Reloaded", "", "The settings were reloaded %v ago.", found.Age(reload.Time))
	}
	if upgrade := a.upgrades.last.Load(); upgrade != nil && upgrade.Error != "" {
		found.Warn("ReloadFailed", "upgrade", "The last upgrade failed %v ago, so the old process still runs: %s", found.Age(upgrade.Time), upgrade.Error)
	}
	if a.predecessor != nil {
		found.Note("Upgraded", "", "This process took over in an upgrade %v ago.", found.Age(a.started))
	}
}

func (a *App) assessCertificates(found *health.Assessment) {
	families, _ := prometheus.Gatherers{a.certificateMetrics, a.adminCertificateMetrics}.Gather() // It returns what it could read.
	for _, family := range families {
		if family.GetName() != "hotpath_tls_certificate_expiry_timestamp_seconds" {
			continue
		}
		for _, metric := range family.GetMetric() {
			expiry := time.Unix(int64(metric.GetGauge().GetValue()), 0)
			switch {
			case expiry.Before(found.Now):
				found.Fail("CertificateExpiring", "", "A certificate is missing or has expired. The log has the cause.")
			case expiry.Sub(found.Now) < certificateNotice:
				found.Warn("CertificateExpiring", "", "A certificate expires at %s.", expiry.UTC().Format(time.RFC3339))
			}
		}
	}
}
