package app

import (
	"context"
	"os"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"hotpath/internal/events/ingest"
	"hotpath/internal/platform/health"
	"hotpath/internal/platform/route"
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
	a.assessStart(found)
	if strays := found.Recent("strays", a.strays.Load()); strays > 0 {
		found.Warn("EventsRefused", "off", "%s with events got a 404 in the last 5 minutes, since ingest is off. Add `ingest:` to the settings.", health.Count(strays, "request"))
	}
}

type lastRun struct{ hasRun, hasCrashed bool }

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// assessStart tells of a restart, which may have been too quick for anyone to see.
func (a *App) assessStart(found *health.Assessment) {
	age := found.Age(a.started)
	switch {
	case a.predecessor != nil:
		found.Note("Upgraded", "", "This process took over in an upgrade %v ago.", age)
	case age > health.Window:
	case a.lastRun.hasCrashed:
		found.Warn("Crashed", "", "This process started %v ago, and the one before it did not stop cleanly. It may have been killed for lack of memory.", age)
	case a.lastRun.hasRun:
		found.Note("Started", "", "This process started %v ago. Counts and charts begin then.", age)
	}
}

// noteUnserved looks among the 404s and 405s for events, which their senders will drop.
func (a *App) noteUnserved(r *route.Request, refusal *route.Error) {
	if p := a.state.Load().parts[&ingestPart]; p != nil {
		p.node.Intake.NoteUnserved(r, refusal)
	} else if ingest.IsStray(r) {
		a.strays.Add(1)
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
