package app

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"hotpath/internal/platform/config"
	"hotpath/internal/platform/reload"
)

var errStopping = errors.New("the server is stopping")

// A Reloaded is what a reload has applied.
type Reloaded struct {
	// Source names the file or variable that the settings came from, and is "" if there was none.
	Source  string              `json:"source"`
	Changes []config.Difference `json:"changes"`
	// Lifted names each rule of privacy, consent or origins that no longer holds.
	Lifted   []string `json:"lifted"`
	Warnings []string `json:"warnings"`
}

// Reload reads the settings and .env again, and applies all of them or, after an error, none.
func (a *App) Reload(ctx context.Context) (*Reloaded, error) {
	a.changing.Lock()
	defer a.changing.Unlock()
	if a.stopping {
		return nil, errStopping
	}
	var change reload.Change
	result, err := a.prepare(ctx, &change)
	a.reloads.record(err)
	if err != nil {
		change.Abort()
		a.log.Error("reload failed; the old settings stay", "error", err)
		return nil, err
	}
	change.Commit()
	a.log.Info("settings reloaded", "changes", fmt.Sprint(result.Changes))
	for _, rule := range result.Lifted {
		a.log.Warn("the reload has lifted a rule", "rule", rule)
	}
	a.warn(result.Warnings)
	return result, nil
}

func (a *App) prepare(ctx context.Context, change *reload.Change) (*Reloaded, error) {
	current := a.state.Load()
	c, err := current.config.loadAgain(change)
	if err != nil {
		return nil, err
	}
	changes := config.Diff(current.config, c)
	if err := refuseRestarts(changes); err != nil {
		return nil, err
	}
	warnings, err := c.CheckRouting(a.mounts)
	if err != nil {
		return nil, err
	}
	next, err := a.prepareParts(ctx, change, current, c)
	if err != nil {
		return nil, err
	}
	if err := a.prepareState(change, next); err != nil {
		return nil, err
	}
	for kind, p := range current.parts {
		if next.parts[kind] == nil {
			change.OnCommit(func() { a.retire(p, c) })
		}
	}
	return &Reloaded{Source: c.Source, Changes: changes, Lifted: current.config.lifted(c), Warnings: slices.Concat(warnings, c.Warnings())}, nil
}

func refuseRestarts(changes []config.Difference) error {
	var errs []error
	for _, change := range changes {
		if change.NeedsRestart {
			errs = append(errs, fmt.Errorf("%s was %s, which needs a restart or an upgrade", change.Path, change.Kind))
		}
	}
	return errors.Join(errs...)
}

// prepareParts readies the parts that go on, and starts those that are new.
func (a *App) prepareParts(ctx context.Context, change *reload.Change, current *state, c *Config) (*state, error) {
	next := &state{config: c, parts: map[*partKind]*part{}}
	var errs []error
	for _, kind := range c.enabledParts(a.mounts) {
		if p := current.parts[kind]; p != nil {
			next.parts[kind] = p
			errs = append(errs, p.prepare(ctx, change, c))
			continue
		}
		p, err := a.startPart(ctx, kind, c)
		if err != nil {
			errs = append(errs, err)
			continue
		}
		next.parts[kind] = p
		change.OnAbort(func() { a.retire(p, c) })
	}
	return next, errors.Join(errs...)
}

// prepareState readies the listeners, and all else that is not a part's, for another state.
func (a *App) prepareState(change *reload.Change, next *state) error {
	for setting, s := range a.servers {
		routes, mounts := a.routesOf(setting, next)
		if err := s.Prepare(change, next.config.Server, routes, mounts); err != nil {
			return err
		}
	}
	change.OnCommit(func() {
		a.state.Store(next)
		a.logLevel.Set(next.config.LogLevel)
		a.admin.SetToken(next.config.AdminToken)
		a.useFleet(next.config)
	})
	return nil
}

// retireLimit bounds the stop of a part that a reload has turned off.
const retireLimit = 10 * time.Second

// retire stops a part that no new request can reach.
func (a *App) retire(p *part, c *Config) {
	a.background.Go(func() {
		if p.drain != nil {
			p.drain(c)
		}
		ctx, cancel := context.WithTimeout(context.Background(), retireLimit)
		defer cancel()
		if err := p.stopWithin(ctx); err != nil {
			a.log.Warn("a part that was turned off did not stop cleanly", "part", p.kind.name, "error", err)
		}
	})
}
