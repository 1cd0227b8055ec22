package app

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/coreos/go-systemd/v22/daemon"
)

// Stop drains and stops within drain_delay plus shutdown_timeout. Requests in flight get up to half
// of the timeout, so that a client that never finishes cannot use up the sinks' time.
func (a *App) Stop() error {
	a.changing.Lock()
	replaced := a.stopping
	a.stopping = true
	a.changing.Unlock()

	c := a.state.Load().config
	a.log.Info("stopping")
	for _, s := range a.servers {
		s.Drain()
	}
	// After an upgrade the node stays in service, so a load balancer must not be told otherwise.
	if !replaced {
		a.tellSystemd(daemon.SdNotifyStopping)
		a.draining.Store(true)
		time.Sleep(c.DrainDelay)
	}

	ctx, cancel := context.WithTimeout(context.Background(), c.ShutdownTimeout)
	defer cancel()
	requests, cancel := context.WithTimeout(ctx, c.ShutdownTimeout/2)
	defer cancel()

	stopped := make(chan error, 1)
	go func() { stopped <- a.stop(requests, ctx) }()
	select {
	case err := <-stopped:
		return err
	case <-time.After(c.ShutdownTimeout + closingTime):
		return errors.New("gave up on a clean stop after shutdown_timeout, as a disk may be hung; no acknowledged event is lost by that")
	}
}

// closingTime is how long after shutdown_timeout the parts may take to close their files.
const closingTime = 2 * time.Second

func (a *App) stop(requests, ctx context.Context) error {
	current := a.state.Load()
	for _, p := range current.ordered() {
		if p.drain != nil {
			p.drain(current.config)
		}
	}
	var listeners sync.WaitGroup
	for _, s := range a.servers {
		listeners.Go(func() {
			if s.Shutdown(requests) != nil {
				a.log.Warn("closed connections that were still busy", "listener", s.Addr().String())
			}
		})
	}
	listeners.Wait()
	a.predecessor.AwaitExit(requests)

	// The admin listener goes before the parts, since ingest's stop frees the data folder and the
	// next process then binds at once.
	for _, cleanup := range slices.Backward(a.cleanups) {
		cleanup()
	}
	a.listeners.Close()
	var errs []error
	for _, p := range slices.Backward(current.ordered()) {
		errs = append(errs, p.stopWithin(ctx))
	}
	a.background.Wait()
	a.stopTracing(ctx)
	return errors.Join(errs...)
}

func (p *part) stopWithin(ctx context.Context) error {
	if p.stop == nil {
		return nil
	}
	return p.stop(ctx)
}

// tellSystemd does nothing unless the process is a service of Type=notify.
func (a *App) tellSystemd(state string) {
	if _, err := daemon.SdNotify(false, state); err != nil {
		a.log.Warn("cannot notify systemd", "state", state, "error", err)
	}
}
