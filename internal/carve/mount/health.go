package mount

import (
	"fmt"

	"hotpath/internal/platform/health"
)

// Assess judges the handlers and the CPU pool.
func (g *Guard) Assess(a *health.Assessment) {
	for _, name := range g.names {
		panics := a.Recent("panics "+name, health.Total(g.panics.WithLabelValues(name)))
		if panics > 0 {
			a.Warn("HandlerPanics", name, "The handler for “%s” had %s in the last 5 minutes. The log has the stack.", name, health.Count(panics, "panic"))
		}
	}
	jobs := g.pool.Stats()
	turnedAway := jobs.RefusedBusy + jobs.TooLate
	refused := a.Share("refused jobs", turnedAway, turnedAway+jobs.Done+jobs.Failed+jobs.Cancelled)
	a.Proportion("PoolOverloaded", "", refused, health.TooMany,
		fmt.Sprintf("The CPU pool refused %v jobs for lack of room or time in %s.", refused, refused.Period))
}
