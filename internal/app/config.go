package app

import (
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"hotpath/internal/carve"
	"hotpath/internal/carve/mount"
	"hotpath/internal/fetch"
	"hotpath/internal/live"
	"hotpath/internal/platform/config"
	"hotpath/internal/serve/server"
)

const (
	defaultFile        = "hotpath.yaml"
	defaultAdminListen = "127.0.0.1:8089"
)

// Config is the whole of hotpath.yaml.
type Config struct {
	Listen string `yaml:"listen"`
	// AdminListen is "" for the default address or, if that is taken, any free port.
	AdminListen     string        `yaml:"admin_listen"`
	AdminToken      config.Secret `yaml:"admin_token"`
	DataDir         string        `yaml:"data_dir"`
	LogLevel        slog.Level    `yaml:"log_level"`
	LogFormat       string        `yaml:"log_format"`
	DrainDelay      time.Duration `yaml:"drain_delay"`
	ShutdownTimeout time.Duration `yaml:"shutdown_timeout"`
	Server          server.Config `yaml:",inline"`

	Ingest *IngestConfig `yaml:"ingest"`
	Fetch  *fetch.Config `yaml:"fetch"`
	Live   *live.Config  `yaml:"live"`
	Carve  *carve.Config `yaml:"carve"`
	Mounts mount.Config  `yaml:"mounts"`

	// Source names the file or variable that the settings came from, and is "" if there was none.
	Source string
	file   string // as given to Load
}

// SetDefaults implements config.Defaulter.
func (c *Config) SetDefaults() {
	c.Listen = defaultListen()
	c.DataDir = "data"
	c.LogFormat = "text"
	c.ShutdownTimeout = 25 * time.Second // Heroku and Kubernetes kill after 30.
}

// Load reads and validates the settings. With file "" they come from HOTPATH_CONFIG, else from
// hotpath.yaml if there is one.
func Load(file string) (*Config, error) {
	dir, err := filepath.Abs(filepath.Dir(file))
	if err != nil {
		return nil, err
	}
	if err := errors.Join(config.LoadDotEnv(filepath.Join(dir, ".env")), config.LoadDotEnv(".env")); err != nil {
		return nil, err
	}
	source, text, err := readSettings(file)
	if err != nil {
		return nil, err
	}
	return decode(&Config{Source: source, file: file}, dir, text, os.LookupEnv)
}

// LoadAlone is Load for a file that must mean the same anywhere: it reads no .env, and no variable
// fills in or overrides a setting. The file must set listen, whose default is the host's.
func LoadAlone(file string) (*Config, error) {
	dir, err := filepath.Abs(filepath.Dir(file))
	if err != nil {
		return nil, err
	}
	text, err := config.ReadFile(file)
	if err != nil {
		return nil, err
	}
	return decode(&Config{Source: file, file: file}, dir, text, func(string) (string, bool) { return "", false })
}

func decode(c *Config, dir string, text []byte, lookup func(variable string) (string, bool)) (*Config, error) {
	doc := config.New(c.Source, dir, lookup)
	sinkBackEnds.Offer(doc)
	storeBackEnds.Offer(doc)
	if err := doc.Decode(text, c); err != nil {
		return nil, err
	}
	c.applyEnvironment(doc.Root(), lookup)
	c.check(doc.Root())
	if err := doc.Err(); err != nil {
		return nil, err
	}
	return c, nil
}

func readSettings(file string) (source string, text []byte, err error) {
	if file != "" {
		text, err = config.ReadFile(file)
		return file, text, err
	}
	if inline := os.Getenv("HOTPATH_CONFIG"); inline != "" {
		return "HOTPATH_CONFIG", []byte(inline), nil
	}
	if text, err = config.ReadFile(defaultFile); errors.Is(err, fs.ErrNotExist) {
		return "", nil, nil
	}
	return defaultFile, text, err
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
	if c.DataDir = at.Path(c.DataDir); c.DataDir == "" {
		at.Key("data_dir").Failf("must name a folder")
	}
	config.OneOf(at.Key("log_format"), c.LogFormat, "text", "json")
	config.Between(at.Key("drain_delay"), c.DrainDelay, 0, 10*time.Minute)
	config.Between(at.Key("shutdown_timeout"), c.ShutdownTimeout, 100*time.Millisecond, 24*time.Hour)
	c.Server.Check(at)

	if c.Fetch == nil && c.Live == nil && c.Carve == nil {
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
