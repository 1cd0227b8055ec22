package bigquery

import (
	"context"
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"hotpath/internal/events/sink"
	"hotpath/internal/events/sink/bigquery/rest"
	"hotpath/internal/events/sink/warehouse"
	"hotpath/internal/platform/config"
	"hotpath/internal/platform/post"
)

// Config has a BigQuery sink's own settings.
type Config struct {
	Layout warehouse.Config `yaml:",inline"`
	// Location is where new datasets are made, such as EU or asia-northeast1.
	Location string `yaml:"location"`
	// RollAge is how long a batch gathers events, up to 1h. It stretches to keep within MaxDailyLoads. A batch leaves
	// sooner once it has 512 MiB of events, or 24 MiB after compression.
	RollAge time.Duration `yaml:"roll_age"`
	// MaxDailyLoads is how many load jobs this node may run for the sink in any 24 hours. It is from 100 to 100,000,
	// which is BigQuery's quota for a whole project. A fifth may run at once, and the rest are earned over the day.
	// Restarts, replays and imports draw on the same count, which is kept in `data_dir`.
	MaxDailyLoads int `yaml:"max_daily_loads"`
	// Endpoint is the address of BigQuery's API, for a private one. An `http://` address is taken for an emulator, and
	// gets no login and no gzip. Note that bqemulator drops the values of a column that is added to an existing table.
	Endpoint config.URL `yaml:"endpoint"`
	// Timeout limits each request, from 100ms to 10m. An upload gets more for its size.
	Timeout time.Duration `yaml:"timeout"`

	dataDir string
}

// SetDefaults implements config.Defaulter.
func (c *Config) SetDefaults() {
	c.Location = "US"
	c.RollAge = 5 * time.Minute
	c.MaxDailyLoads = 30_000
	c.Endpoint = "https://bigquery.googleapis.com"
	c.Timeout = 30 * time.Second
}

// Traits implements sink.BackEnd.
func (*Config) Traits() sink.Traits { return sink.Traits{Warehouse: true, SlowCommits: true} }

// Open implements sink.BackEnd.
func (c *Config) Open(_ context.Context, o sink.OpenOptions) (sink.Sink, error) {
	return New(*c, o), nil
}

// Check implements sink.BackEnd.
func (c *Config) Check(at config.Place, scope sink.Scope) {
	c.dataDir = scope.DataDir
	c.Layout.Check(at, scope, dialect)
	if !isName(projectOf(scope.URL)) {
		at.Key("url").Failf("must look like bigquery://my-project, with the project's id and nothing else")
	}
	if !isName(c.Location) {
		at.Key("location").Failf("%.70q must be one of BigQuery's, such as US, EU or asia-northeast1", c.Location)
	}
	if err := post.CheckURL(c.Endpoint); err != nil {
		at.Key("endpoint").Failf("%v", err)
	}
	config.Between(at.Key("roll_age"), c.RollAge, time.Millisecond, time.Hour)
	config.Between(at.Key("max_daily_loads"), c.MaxDailyLoads, 100, 100_000)
	config.Between(at.Key("timeout"), c.Timeout, 100*time.Millisecond, 10*time.Minute)
}

// isName is for projects and locations, which both go into SQL.
func isName(text string) bool {
	return regexp.MustCompile(`^[A-Za-z][A-Za-z0-9-]{0,62}$`).MatchString(text)
}

func projectOf(u config.URL) string {
	_, project, _ := strings.Cut(string(u), "://")
	return strings.TrimSuffix(project, "/")
}

func (c *Config) newClient(u config.URL) *rest.Client {
	return rest.NewClient(string(c.Endpoint), projectOf(u), c.Timeout)
}

func (c *Config) quotaFile(sinkName string) string {
	if c.dataDir == "" {
		return ""
	}
	return filepath.Join(c.dataDir, "bigquery-"+sinkName+".quota")
}

// datasetOf names a source's dataset. Check has vouched for the sink's own sources, but an import or an input
// may bring any other, which must not stop the sink.
func (c *Config) datasetOf(source string) string {
	name, err := c.Layout.SchemaOf(dialect, source)
	if err != nil {
		return fmt.Sprintf("source_%.6x", sha256.Sum256([]byte(source)))
	}
	return name
}
