package app

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"hotpath/internal/events/erase"
	"hotpath/internal/events/erase/erased"
	"hotpath/internal/events/node"
	"hotpath/internal/platform/disk"
	"hotpath/internal/platform/route"
	"hotpath/internal/serve/admin"
)

// EraseOptions says where these settings keep events. dial finds their server, and wait is as in the options.
func (c *Config) EraseOptions(dial func() (*admin.Client, error), wait time.Duration, log *slog.Logger) (erase.Options, error) {
	if c.Ingest == nil {
		return erase.Options{}, errNoIngest
	}
	o := node.EraseOptions(c.nodeOptions(log))
	o.Node = &eraseNode{folder: o.Node, dial: dial, patience: min(wait, node.LockPatience)}
	o.Wait = wait
	return o, nil
}

// eraseOptions is for [erase.Server.RegisterPeer].
func (env *environment) eraseOptions() (_ erase.Options, mayBePeer bool) {
	c := env.current()
	return node.EraseOptions(c.nodeOptions(env.log)), len(c.Peers) > 0 || c.AdminToken != ""
}

// An eraseNode chooses for each call between the data folder and its server, which may start, stop or be
// upgraded during an erasure.
type eraseNode struct {
	folder   erase.Node
	dial     func() (*admin.Client, error)
	patience time.Duration
}

// Apply implements erase.Node.
func (n *eraseNode) Apply(ctx context.Context, changes *erased.List) (applied erase.Applied, err error) {
	direct := func() (err error) {
		applied, err = n.folder.Apply(ctx, changes)
		return err
	}
	err = n.call(ctx, direct, "/api/erased", jsontext.Value(changes.Marshal()), &applied)
	return applied, err
}

// Search implements erase.Node.
func (n *eraseNode) Search(ctx context.Context, search erase.Search) (found erase.Found, err error) {
	direct := func() (err error) {
		found, err = n.folder.Search(ctx, search)
		return err
	}
	err = n.call(ctx, direct, "/api/erased/search", search, &found)
	return found, err
}

// call runs direct or, if the folder is locked, asks the server. Either may be repeated.
func (n *eraseNode) call(ctx context.Context, direct func() error, path string, in, out any) error {
	deadline := time.Now().Add(n.patience)
	for ctx.Err() == nil {
		err := direct()
		if !errors.Is(err, disk.ErrLocked) {
			return err
		}
		client, err := n.dial()
		if err == nil {
			err = client.Call(ctx, http.MethodPost, path, in, out)
		}
		refusal, isRefusal := errors.AsType[*route.Error](err)
		if err == nil || isRefusal && refusal.Code != "draining" {
			return err
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("another process has the data folder, such as `hotpath drain`, and no server answers for it: %w", err)
		}
		time.Sleep(200 * time.Millisecond)
	}
	return ctx.Err()
}
