package app

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"

	"github.com/coreos/go-systemd/v22/daemon"

	"hotpath/internal/events/ingest/store"
	"hotpath/internal/events/relay"
	"hotpath/internal/platform/reload"
	"hotpath/internal/platform/route"
	"hotpath/internal/serve/upgrade"
)

// Upgrade starts the binary anew, and hands it the listeners and the data folder. After nil, the
// caller stops this process. After an error, this process goes on as before.
func (a *App) Upgrade(ctx context.Context) error {
	a.changing.Lock()
	defer a.changing.Unlock()
	a.log.Info("upgrading")
	pid, err := a.handOver(ctx)
	a.upgrades.record(err)
	if err != nil {
		a.log.Error("upgrade failed; this process carries on", "error", err)
		return err
	}
	a.stopping = true
	a.log.Info("upgraded; this process finishes its requests and exits", "new_pid", pid)
	return nil
}

func (a *App) handOver(ctx context.Context) (pid int, err error) {
	current := a.state.Load()
	successor, err := upgrade.Start(a.listeners, current.config.loader.dotEnv.Original())
	if err != nil {
		return 0, err
	}
	var released *part
	err = successor.AwaitReady(ctx, func(dir string) error {
		p := current.parts[&ingestPart]
		if p == nil || !isSameFolder(dir, current.config.DataDir) {
			return nil
		}
		released = p
		p.node.Store.Pause()
		return p.node.Release()
	})
	if err == nil {
		err = successor.Confirm(ctx)
	}
	if err != nil {
		a.admin.Publish(current.config.DataDir) // The other process may have replaced the files.
		return 0, errors.Join(err, a.takeBack(ctx, released))
	}

	if released != nil {
		released.node.Store.Resume(relay.NewRemote(successor.Events))
	}
	a.tellSystemd(fmt.Sprint("MAINPID=", successor.PID()))
	a.admin.StopAccepting()
	a.cleanups = append(a.cleanups, successor.Close)
	return successor.PID(), nil
}

func isSameFolder(a, b string) bool {
	first, firstErr := os.Stat(a)
	second, secondErr := os.Stat(b)
	return a == b || firstErr == nil && secondErr == nil && os.SameFile(first, second)
}

// takeBack starts ingest afresh, after an upgrade that failed once the old one had given up the
// data folder. Requests that are waiting in the old one go on in the new.
func (a *App) takeBack(ctx context.Context, old *part) error {
	if old == nil {
		return nil
	}
	next, err := a.restartIngest(context.WithoutCancel(ctx), old)
	if err != nil {
		next = relay.Refusing{Reason: route.Errorf(http.StatusServiceUnavailable, "spool_failed", "the spool did not open again after a failed upgrade; the log has the cause")}
		err = fmt.Errorf("cannot take the data folder back, so events are refused until an upgrade or a restart works: %w", err)
	}
	old.node.Store.Resume(next)
	return err
}

func (a *App) restartIngest(ctx context.Context, old *part) (store.Store, error) {
	if err := old.node.Release(); err != nil {
		return nil, err
	}
	current := a.state.Load()
	p, err := a.startPart(ctx, old.kind, current.config)
	if err != nil {
		return nil, err
	}
	next := &state{config: current.config, parts: maps.Clone(current.parts)}
	next.parts[old.kind] = p
	var change reload.Change
	if err := a.prepareState(&change, next); err != nil {
		return nil, errors.Join(err, p.stop(ctx))
	}
	change.Commit()
	a.cleanups = append(a.cleanups, func() { _ = old.stop(ctx) }) // It has no folder left to fail on.
	return p.node.StoreForPredecessor(), nil
}

// askForDataFolder is the new process's last step before events have to wait for it. So it binds
// the listeners first, in case one has an address that is taken.
func (a *App) askForDataFolder(c *Config) error {
	if a.predecessor == nil {
		return nil
	}
	for setting, address := range c.publicAddresses() {
		if _, err := a.bind(setting, address); err != nil {
			return err
		}
	}
	if _, err := a.bindAdmin(c); err != nil {
		return err
	}
	return a.predecessor.AskForFolder(c.DataDir)
}

// announceReady tells whoever started this process that it is serving.
func (a *App) announceReady() error {
	if a.predecessor == nil {
		a.tellSystemd(daemon.SdNotifyReady)
		return nil
	}
	if p := a.state.Load().parts[&ingestPart]; p != nil {
		a.background.Go(func() { relay.Serve(a.predecessor.Events, p.node.StoreForPredecessor()) })
	}
	return a.predecessor.Ready()
}
