package app

import "hotpath/internal/serve/console"

func (a *App) startConsole() {
	options := console.Options{Requests: a.httpMetrics.Requests, Durations: a.httpMetrics.Durations}
	for _, p := range a.parts {
		options.Parts = append(options.Parts, p.name)
	}
	a.cleanups = append(a.cleanups, console.Start(a.admin, options))
}
