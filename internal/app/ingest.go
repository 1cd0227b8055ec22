package app

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"hotpath/internal/events/deliver"
	"hotpath/internal/events/erase"
	"hotpath/internal/events/erase/erased"
	"hotpath/internal/events/ingest"
	"hotpath/internal/events/ingest/rejected"
	"hotpath/internal/events/ingest/store"
	"hotpath/internal/events/relay"
	"hotpath/internal/events/spool"
	"hotpath/internal/events/watch"
	"hotpath/internal/platform/config"
	"hotpath/internal/platform/goruntime"
	"hotpath/internal/platform/health"
	"hotpath/internal/platform/reload"
	"hotpath/internal/platform/route"
	"hotpath/internal/serve/server"
)

// lockPatience is how long a server waits for its predecessor to finish with the data folder.
const lockPatience = time.Minute

// IngestConfig is the `ingest` group of settings.
type IngestConfig struct {
	ingest.Config `yaml:",inline"`
	Spool         spool.Config     `yaml:"spool"`
	Sinks         []deliver.Config `yaml:"sinks"`
	MaxSetAside   config.Size      `yaml:"max_set_aside"`
}

func (c *Config) enableIngest() *IngestConfig {
	if c.Ingest == nil {
		c.Ingest = config.Defaults[IngestConfig]()
	}
	return c.Ingest
}

func (c *Config) checkIngest(at config.Place) {
	in := c.Ingest
	if in == nil {
		return
	}
	c.defaultBrowserSDK(at.Key("browser_sdk"))
	in.Check(at)
	in.Spool.Check(at.Key("spool"))
	if !at.Key("max_set_aside").IsSet() {
		in.MaxSetAside = deliver.DefaultMaxSetAside
	}
	config.Between(at.Key("max_set_aside"), in.MaxSetAside, config.KiB, config.TiB)
	if len(in.Sinks) == 0 {
		in.Sinks = []deliver.Config{newSinkConfig("archive", config.FileURL(filepath.Join(c.DataDir, "events")))}
	}
	names := map[string]bool{}
	for i := range in.Sinks {
		in.Sinks[i].Check(at.Key("sinks").Index(i), names, in.SourceNames())
	}
	c.checkPrivacy(at)
	if in.Ack == ingest.AckSinks && !slices.ContainsFunc(in.Sinks, func(s deliver.Config) bool { return s.Required }) {
		at.Key("ack").Failf("is sinks, but every sink has required: false, so a 200 would wait for none")
	}
}

var ingestPart = partKind{
	name:    "ingest",
	enabled: func(c *Config, _ []route.Mount) bool { return c.Ingest != nil },
	start:   startIngest,
	routes:  func(*Config) []route.Route { return ingest.Outline() },
	probes:  sinkProbes,
}

func startIngest(ctx context.Context, env *environment) (*part, error) {
	c := env.config
	goruntime.KeepRunningDuringSyncs()
	goruntime.PaceByPointers()
	folder, err := c.openDataFolder(ctx, lockPatience, env.log, env.registry)
	if err != nil {
		return nil, err
	}
	sinks, err := folder.startDelivery()
	if err != nil {
		folder.close()
		return nil, err
	}
	stopDelivery := func(ctx context.Context) {
		sinks.Stop(ctx)
		for _, s := range sinks.Status() {
			if s.Events > 0 {
				env.log.Warn("events wait in the spool for the next start, or for `hotpath drain`", "sink", s.Name, "events", s.Events, "last_error", s.LastError)
			}
		}
		folder.close()
	}
	var awaited store.Sinks
	if c.Ingest.Ack == ingest.AckSinks {
		awaited = sinks
	}
	local, err := store.NewLocal(folder.spool, c.Ingest.DuplicateWindow, awaited)
	if err != nil {
		stopDelivery(ctx)
		return nil, err
	}
	local.SetAckTimeout(c.Ingest.AckTimeout)
	local.RegisterMetrics(env.registry)
	owner := &folderOwner{store: relay.NewSwitch(local)}
	owner.forPredecessor = store.WithoutErased(owner.store, folder.erased)
	invalid := rejected.Open(filepath.Join(c.DataDir, "rejected"), folder.erased, env.log)
	intake := ingest.New(ingest.Options{
		Config: c.Ingest.Config, Store: owner.store, Spool: folder.spool, Erased: folder.erased, Loopback: server.IsLoopback(c.Listen),
		Rejected: invalid, Log: env.log, Registry: env.registry,
	})
	closed := false // An upgrade and a stop never run at once.
	owner.release = func() error {
		if closed {
			return nil
		}
		if err := sinks.Halt(); err != nil {
			// The next process must not write beside that sink, so the folder stays locked.
			return fmt.Errorf("cannot give up the data folder: %w", err)
		}
		closed = true
		folder.erased.Close()
		invalid.LeaveFolder(erased.NewGuard(c.DataDir))
		folder.close()
		return nil
	}
	intake.Register(env.admin)
	watch.Register(env.admin, watch.Options{Spool: folder.spool, Erased: folder.erased, Rejected: invalid, Refused: intake.Refused})
	sinks.Register(env.admin)
	erasures := &erase.Server{List: folder.erased, Spool: folder.spool, Sinks: sinks, Rejected: invalid, Log: env.log}
	erasures.Register(env.admin)
	return &part{
		routes: intake.Routes(), ready: intake.Ready, folder: owner,
		assess: func(a *health.Assessment) {
			intake.Assess(a)
			sinks.Assess(a)
		},
		prepare: func(_ context.Context, change *reload.Change, next *Config) error {
			if err := sinks.Prepare(change, next.Ingest.Sinks); err != nil {
				return err
			}
			change.OnCommit(func() { sinks.SetMaxSetAside(next.Ingest.MaxSetAside) })
			change.OnCommit(func() { folder.spool.SetConfig(next.Ingest.Spool) })
			change.OnCommit(func() { local.SetAckTimeout(next.Ingest.AckTimeout) })
			return intake.Prepare(change, &next.Ingest.Config)
		},
		describe: func(url string) []string { return c.describeIngest(url, sinks.Status()) },
		stop: func(ctx context.Context) error {
			invalid.Close()
			if !closed {
				closed = true
				stopDelivery(ctx)
			}
			return nil
		},
	}, nil
}

func (c *Config) describeIngest(url string, sinks []deliver.Status) (lines []string) {
	for _, s := range sinks {
		if s.Removed {
			continue
		}
		lines = append(lines, fmt.Sprintf("ingest: events go to %s (sink %s)", s.URL, s.Name))
	}
	key := "$WRITE_KEY"
	switch {
	case len(c.Ingest.Sources) > 0:
		lines = append(lines, "ingest: set WRITE_KEY to the key of "+strings.Join(c.Ingest.SourceNames(), " or ")+", and try")
	case server.IsLoopback(c.Listen):
		key = "any-key"
		lines = append(lines, `ingest: no sources are configured, so any write key is taken, as source "default"; try`)
	default:
		return append(lines, "ingest: events get 503 until ingest.sources or HOTPATH_WRITE_KEYS is set")
	}
	return append(lines, fmt.Sprintf(`  curl %s/v1/track -u "%s:" -d '{"userId":"u1","event":"Signed Up"}'`, url, key))
}
