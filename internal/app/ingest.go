package app

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"hotpath/internal/events/deliver"
	"hotpath/internal/events/deliver/send"
	"hotpath/internal/events/ingest"
	"hotpath/internal/events/input"
	"hotpath/internal/events/node"
	"hotpath/internal/events/pipeline"
	"hotpath/internal/events/sink"
	"hotpath/internal/platform/config"
	"hotpath/internal/platform/goruntime"
	"hotpath/internal/platform/reload"
	"hotpath/internal/platform/route"
	"hotpath/internal/serve/server"
)

func (c *Config) enableIngest() *node.Config {
	if c.Ingest == nil {
		c.Ingest = config.Defaults[node.Config]()
	}
	return c.Ingest
}

func (c *Config) checkIngest(at config.Place) {
	in := c.Ingest
	if in == nil {
		return
	}
	c.defaultBrowserSDK(at.Key("browser_sdk"))
	in.InputSources = input.Check(at.Key("inputs"), in.Inputs)
	in.Check(at)
	in.Spool.Check(at.Key("spool"))
	if !at.Key("max_set_aside").IsSet() {
		in.MaxSetAside = send.DefaultMaxSetAside
	}
	config.Between(at.Key("max_set_aside"), in.MaxSetAside, config.KiB, config.TiB)
	if !slices.ContainsFunc(in.Sinks, func(s deliver.Config) bool { return !s.Filter.Blocked }) {
		in.Sinks = append(in.Sinks, newSinkConfig("archive", config.FileURL(c.Folder().DefaultArchive())))
	}
	names := map[string]bool{}
	scope := sink.Scope{Sources: in.SourceNames(), HasInputs: in.HasInputs(), DataDir: c.DataDir, ActionsPackage: c.findActionsPackage(at)}
	for i := range in.Sinks {
		in.Sinks[i].Declared = in.Declared(&in.Sinks[i].Privacy)
		in.Sinks[i].Check(at.Key("sinks").Index(i), names, scope)
		if s := in.Sinks[i]; in.RequestsAwaitSinks() && s.Required && s.BackEnd != nil && s.BackEnd.Traits().SlowCommits {
			at.Key("sinks").Index(i).Failf("commits too slowly for a request to wait for it under `ack: sinks`; give it required: false, and require another sink, such as an s3:// archive")
		}
	}
	c.checkInputs(at.Key("inputs"))
	c.checkBlocked(at)
	c.checkPrivacy(at)
	if in.Ack == ingest.AckSinks && !slices.ContainsFunc(in.Sinks, func(s deliver.Config) bool { return s.Required && !s.Filter.Blocked }) {
		at.Key("ack").Failf("is sinks, but every sink has required: false, so a 200 would wait for none")
	}
}

var ingestPart = partKind{
	name:    "ingest",
	enabled: func(c *Config, _ []route.Mount) bool { return c.Ingest != nil },
	start:   startIngest,
	routes:  func(*Config) []route.Route { return ingest.Outline() },
	probes:  func(c *Config) []Probe { return append(inputProbes(c), sinkProbes(c)...) },
}

func startIngest(ctx context.Context, env *environment) (*part, error) {
	c := env.config
	goruntime.KeepRunningDuringSyncs()
	goruntime.PaceByPointers()
	o := c.nodeOptions(env.log)
	o.Loopback, o.Registry = server.IsLoopback(c.Listen), env.registry
	n, err := node.Start(ctx, o)
	if err != nil {
		return nil, err
	}
	n.Register(env.admin)
	n.Erasures().RegisterPeer(env.admin, env.eraseOptions)
	pipeline.Register(env.admin, env.registry, func() (*ingest.Config, []deliver.Config) {
		current := env.current().Ingest
		return &current.Config, current.Sinks
	})
	return &part{
		node: n, routes: n.Intake.Routes(), ready: n.Intake.Ready, assess: n.Assess,
		prepare: func(ctx context.Context, change *reload.Change, next *Config) error {
			return n.Prepare(ctx, change, next.Ingest)
		},
		describe: func(url string) []string { return c.describeIngest(url, n.Sinks.Status()) },
		stop: func(ctx context.Context) error {
			n.Stop(ctx)
			return nil
		},
	}, nil
}

func (c *Config) describeIngest(url string, sinks []deliver.Status) (lines []string) {
	for _, in := range c.Ingest.Inputs {
		lines = append(lines, fmt.Sprintf("ingest: events come from %s (input %s, group %s)", in.URL, in.Name, in.Group))
	}
	for _, s := range sinks {
		if s.Removed {
			continue
		}
		lines = append(lines, fmt.Sprintf("ingest: events go to %s (sink %s)", s.URL, s.Name))
	}
	key := "$WRITE_KEY"
	switch {
	case c.Ingest.IsLoader():
		return append(lines, "ingest: no source has a write key, so no events are taken over HTTP")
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
