package app

import (
	"log/slog"
	"time"

	"hotpath/internal/carve"
	"hotpath/internal/carve/mount"
	"hotpath/internal/events/node"
	"hotpath/internal/fetch"
	"hotpath/internal/live"
	"hotpath/internal/platform/config"
	"hotpath/internal/serve/admin"
	"hotpath/internal/serve/fleet"
	"hotpath/internal/serve/server"
)

const (
	configVariable     = "HOTPATH_CONFIG"
	defaultAdminListen = "127.0.0.1:8089"
)

// Config is the whole of hotpath.yaml.
type Config struct {
	// Listen is the address of the public listener. If the variable PORT is set, the default is that port on every interface.
	Listen string `yaml:"listen" reload:"restart"`
	// AdminListen is the address of the console, the admin API, metrics and profiles. The default is 127.0.0.1:8089 or, if that is
	// taken, any free port.
	AdminListen string `yaml:"admin_listen" reload:"restart"`
	// AdminToken must come with each request to the admin listener, as the bearer token or the Basic password. It is needed if that
	// listener is not on loopback.
	AdminToken config.Secret `yaml:"admin_token"`
	// AdminTLS has the admin listener's certificate, and what to expect of the peers'.
	AdminTLS admin.TLSConfig `yaml:"admin_tls"`
	// Peers are the admin URLs of the nodes that commands and the console cover, such as http://10.0.0.11:8089.
	// With dns+http:// or dns+https://, each address of the name is a node. This node may be among them. All
	// must have the same admin_token.
	Peers []config.URL `yaml:"peers"`
	// DataDir is the folder for the spool and all else that a node keeps.
	DataDir string `yaml:"data_dir" reload:"restart"`
	// LogLevel is debug, info, warn or error. The default is info.
	LogLevel slog.Level `yaml:"log_level"`
	// LogFormat is text or json. Logs go to standard error.
	LogFormat string `yaml:"log_format" reload:"restart"`
	// DrainDelay is how long to go on serving after SIGTERM, with /readyz at 503, so that a load balancer notices.
	DrainDelay time.Duration `yaml:"drain_delay"`
	// ShutdownTimeout limits the stop that follows: up to half is for requests in flight, and the rest for the sinks.
	ShutdownTimeout time.Duration `yaml:"shutdown_timeout"`
	Server          server.Config `yaml:",inline"`

	// Ingest takes events. It runs if the key is there, or if no other part does. Turning it on or off needs a restart.
	Ingest *node.Config `yaml:"ingest" reload:"restart-to-switch"`
	// Fetch reads many objects by a deadline. It runs if the key is there.
	Fetch *fetch.Config `yaml:"fetch"`
	// Live serves JSON documents to a crowd. It runs if the key is there.
	Live *live.Config `yaml:"live"`
	// Carve proxies to a monolith, and compares replacements with it. Turning it on or off needs a restart.
	Carve *carve.Config `yaml:"carve" reload:"restart-to-switch"`
	// Mounts has the limits of the handlers that a binary of your own mounts.
	Mounts mount.Config `yaml:"mounts"`

	// Source names the file or variable that the settings came from, and is "" if there was none.
	Source string
	// isBlank says that the source held nothing but white space.
	isBlank bool
	// keyless has the sources in the file that HOTPATH_WRITE_KEYS leaves out.
	keyless []string
	loader  loader
}

// SetDefaults implements config.Defaulter.
func (c *Config) SetDefaults() {
	c.Listen = defaultListen()
	c.DataDir = "data"
	c.LogFormat = "text"
	c.ShutdownTimeout = 25 * time.Second // Heroku and Kubernetes kill after 30.
}

func offerBackEnds(doc *config.Document) {
	sinkBackEnds.Offer(doc)
	storeBackEnds.Offer(doc)
	liveBackEnds.Offer(doc)
}

func (c *Config) check(at config.Place) {
	checkAssignedPort(at.Key("listen"))
	server.CheckAddress(at.Key("listen"), c.Listen)
	if c.AdminListen != "" {
		server.CheckAddress(at.Key("admin_listen"), c.AdminListen)
		if !server.IsLoopback(c.AdminListen) && c.AdminToken == "" {
			at.Key("admin_listen").Failf("%q is reachable from other machines, so admin_token must be set", c.AdminListen)
		}
	}
	c.AdminTLS.Check(at.Key("admin_tls"))
	fleet.CheckPeers(at.Key("peers"), c.Peers, c.AdminToken)
	c.DataDir = at.Path(c.DataDir)
	if c.DataDir == "" {
		at.Key("data_dir").Failf("must name a folder")
	}
	config.OneOf(at.Key("log_format"), c.LogFormat, "text", "json")
	config.Between(at.Key("drain_delay"), c.DrainDelay, 0, 10*time.Minute)
	config.Between(at.Key("shutdown_timeout"), c.ShutdownTimeout, 100*time.Millisecond, 24*time.Hour)
	c.Server.Check(at)

	if c.Fetch == nil && c.Live == nil && c.Carve == nil && !c.loader.hasMounts {
		c.enableIngest()
	}
	c.checkIngest(at.Key("ingest"))
	if c.Fetch != nil {
		c.Fetch.Check(at.Key("fetch"))
	}
	c.checkLive(at.Key("live"))
	c.checkCarve(at.Key("carve"))
	c.Mounts.Check(at.Key("mounts"))
}
