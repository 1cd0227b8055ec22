package app

import (
	"context"
	"sync"
	"time"

	"hotpath/internal/platform/config"
)

const connectTimeout = 15 * time.Second

// A Probe tries one thing that the settings name, and changes nothing there.
type Probe struct {
	// Kind is such as "sink" or "store".
	Kind, Name string
	URL        config.URL
	try        func(ctx context.Context) error
	// Err is the result.
	Err error
}

// Connect tries every input, sink, store, live source and back end of carve, all at once.
func (c *Config) Connect(ctx context.Context) (probes []Probe) {
	for _, kind := range c.enabledParts(nil) {
		if kind.probes != nil {
			probes = append(probes, kind.probes(c)...)
		}
	}
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	var all sync.WaitGroup
	for i := range probes {
		all.Go(func() { probes[i].Err = probes[i].try(ctx) })
	}
	all.Wait()
	return probes
}
