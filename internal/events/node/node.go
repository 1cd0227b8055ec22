// Package node owns the data folder. It knows the folder's layout, and opens, wires and closes what
// runs on it: for a server, and for the commands that work while none runs.
package node

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"hotpath/internal/events/deliver"
	"hotpath/internal/events/erase/erased"
	"hotpath/internal/events/ingest"
	"hotpath/internal/events/ingest/rejected"
	"hotpath/internal/events/ingest/store"
	"hotpath/internal/events/input"
	"hotpath/internal/events/relay"
	"hotpath/internal/events/spool"
	"hotpath/internal/events/watch"
	"hotpath/internal/events/watch/catalog"
	"hotpath/internal/platform/config"
	"hotpath/internal/platform/health"
	"hotpath/internal/platform/reload"
)

// LockPatience is how long a server waits for its predecessor to finish with the data folder.
const LockPatience = time.Minute

// Config is the `ingest` group of settings.
type Config struct {
	ingest.Config `yaml:",inline"`
	// Spool limits the log on disk in which events wait for the sinks.
	Spool spool.Config `yaml:"spool"`
	// Sinks are the places that events go to. With none, an archive named `archive` keeps them in `data_dir/events`.
	Sinks []deliver.Config `yaml:"sinks"`
	// Inputs are Kafka topics to read events from, as a member of a consumer group.
	Inputs []input.Config `yaml:"inputs"`
	// MaxSetAside limits the size of each sink's folder in `data_dir/set-aside`. The default is 256MiB. A sink
	// whose folder is full waits when it has to set an event aside.
	MaxSetAside config.Size `yaml:"max_set_aside"`
	// ActionsPackage is the folder of the npm package that `actions://` sinks run. The default is
	// `$HOTPATH_ACTIONS_PACKAGE`, or else `node_modules/@segment/action-destinations`. A reload takes up a new
	// version.
	ActionsPackage string `yaml:"actions_package"`

	// HasBlockedArchive says that the last of Sinks is the one in [Folder.BlockedArchive].
	HasBlockedArchive bool
}

// RequestsAwaitSinks is false on a loader, whose sinks keep their roll_age whatever `ack` says.
func (c *Config) RequestsAwaitSinks() bool { return c.Ack == ingest.AckSinks && !c.IsLoader() }

// Options say which folder to open, and with what settings, which have been checked.
type Options struct {
	Folder Folder
	Config *Config
	Log    *slog.Logger
	// Loopback and Registry are for a server, as in [ingest.Options].
	Loopback bool
	Registry prometheus.Registerer
}

// A Node takes events in and delivers them. Its Release and Stop must not run at once.
type Node struct {
	Intake *ingest.Service
	Inputs *input.Service
	Sinks  *deliver.Service
	// Store is where Intake puts its events. An upgrade points it at the next process.
	Store *relay.Switch

	folder   *openFolder
	local    *store.Local
	rejected *rejected.Log
	catalog  *catalog.Catalog
	isClosed bool
}

// Start opens the folder and starts delivery. ctx covers only the start.
func Start(ctx context.Context, o Options) (*Node, error) {
	folder, err := o.open(ctx, LockPatience)
	if err != nil {
		return nil, err
	}
	n := &Node{folder: folder}
	if err = o.Folder.makeBlockedArchive(o.Config); err == nil {
		n.Sinks, err = deliver.Start(folder.deliveryOptions())
	}
	if err != nil {
		folder.close()
		return nil, err
	}
	var awaited store.Sinks
	if o.Config.Ack == ingest.AckSinks {
		awaited = n.Sinks
	}
	n.local, err = store.NewLocal(folder.spool, o.Config.DuplicateWindow, awaited)
	if err == nil {
		n.catalog, err = catalog.Open(o.catalogOptions(folder.spool))
	}
	if err != nil {
		n.Sinks.Stop(ctx)
		n.close()
		return nil, err
	}
	n.local.Observer = n.catalog
	n.local.SetAckTimeout(o.Config.AckTimeout)
	n.local.RegisterMetrics(o.Registry)
	n.Store = relay.NewSwitch(n.local)
	n.rejected = rejected.Open(o.Folder.rejected(), folder.erased, o.Log)
	n.Intake = ingest.New(ingest.Options{
		Config: o.Config.Config, Store: n.Store, Spool: folder.spool, Rejected: n.rejected, Erased: folder.erased,
		Loopback: o.Loopback, Log: o.Log, Registry: o.Registry,
	})
	n.Inputs = input.New(input.Options{
		ID: folder.spool.ID(), Intake: n.Intake, Store: n.local, Spool: folder.spool, Sinks: n.Sinks, Log: o.Log, Registry: o.Registry,
	})
	var first reload.Change
	if err := n.Inputs.Prepare(ctx, &first, o.Config.Inputs); err != nil {
		n.Stop(ctx)
		return nil, err
	}
	first.Commit()
	return n, nil
}

// Register adds the admin API.
func (n *Node) Register(admin *http.ServeMux) {
	f := n.folder
	n.Intake.Register(admin)
	n.Inputs.Register(admin)
	n.Sinks.Register(admin)
	watch.Register(admin, watch.Options{Spool: f.spool, Erased: f.erased, Rejected: n.rejected, Refused: n.Intake.Refused, SetAsideDir: f.Folder.setAside()})
	admin.Handle("GET /api/catalog", n.catalog)
	n.Erasures().Register(admin)
}

// Assess judges intake, the inputs, the spool and the sinks.
func (n *Node) Assess(a *health.Assessment) {
	n.Intake.Assess(a)
	n.Inputs.Assess(a)
	n.Sinks.Assess(a)
	n.catalog.Assess(a)
}

// Prepare readies the node for new settings, which have been checked.
func (n *Node) Prepare(ctx context.Context, change *reload.Change, next *Config) error {
	if err := n.folder.Folder.makeBlockedArchive(next); err != nil {
		return err
	}
	if err := n.Sinks.Prepare(change, next.Sinks); err != nil {
		return err
	}
	change.OnCommit(func() {
		n.Sinks.SetMaxSetAside(next.MaxSetAside)
		n.Sinks.SetAckSinks(next.RequestsAwaitSinks())
		n.folder.spool.SetConfig(next.Spool)
		n.folder.erased.SetPlaceholders(next.Placeholders())
		n.local.SetAckTimeout(next.AckTimeout)
		n.catalog.SetHider(next.HidesKey)
	})
	if err := n.Intake.Prepare(change, &next.Config); err != nil {
		return err
	}
	return n.Inputs.Prepare(ctx, change, next.Inputs)
}

// StoreForPredecessor is Store for the requests of the node that had the folder before.
func (n *Node) StoreForPredecessor() store.Store {
	return store.WithoutErased(n.Store, n.folder.erased)
}

// Release gives up the folder at once, and leaves the spool's backlog in it. After an error the
// folder is still locked, and Release may be called again.
func (n *Node) Release() error {
	if n.isClosed {
		return nil
	}
	n.Inputs.Halt()
	if err := n.Sinks.Halt(); err != nil {
		// The next process must not write beside that sink.
		return fmt.Errorf("cannot give up the data folder: %w", err)
	}
	n.isClosed = true
	n.catalog.Close()
	n.folder.erased.Close()
	n.rejected.LeaveFolder(erased.NewGuard(string(n.folder.Folder)))
	n.folder.close()
	return nil
}

// Stop is called once no request is left. The sinks may deliver until ctx ends.
func (n *Node) Stop(ctx context.Context) {
	defer n.rejected.Close()
	if n.isClosed {
		return
	}
	n.Inputs.Stop(func() {
		n.catalog.Close()
		n.Sinks.Stop(ctx)
	})
	n.close()
}

// close is for a node whose sinks have stopped.
func (n *Node) close() {
	n.isClosed = true
	for _, s := range n.Sinks.Status() {
		if s.Events > 0 {
			n.folder.Log.Warn("events wait in the spool for the next start, or for `hotpath drain`", "sink", s.Name, "events", s.Events, "last_error", s.LastError)
		}
	}
	n.folder.close()
}
