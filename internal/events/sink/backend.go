package sink

import (
	"context"
	"log/slog"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"hotpath/internal/platform/config"
)

// A BackEnd is the settings that one kind of sink has for itself, beside those that all have.
type BackEnd interface {
	// Check validates them, and the URL. at is the group that holds the sink's settings.
	Check(at config.Place, scope Scope)
	Open(ctx context.Context, o OpenOptions) (Sink, error)
	Traits() Traits
}

// Traits are what a back end says of itself, so that nothing goes by its URL or its type.
type Traits struct {
	// Archive is for files that `hotpath import` can read back. Nothing there drops an event that
	// comes again in another batch, so delivery keeps its place twice.
	Archive bool `json:"archive,omitzero"`
	// Local is for a folder of this host. It goes with the host's disk, and checking it disturbs nobody.
	Local bool `json:"local,omitzero"`

	// Destination is for another company's service, and not the team's own storage. An event can opt out
	// of it by name, and one whose user refuses every category of consent is not sent there.
	Destination bool `json:"-"`
	// Integration is a destination's name in Segment, if it has one. Opt-outs may use that too.
	Integration string `json:"-"`
	// SkipsConsentUpdates is for a destination that would take the news of a change of consent for an
	// ordinary event, such as a purchase.
	SkipsConsentUpdates bool `json:"-"`
	// Warehouse is for a sink that `integrations: {Warehouses: {all: false}}` opts out of.
	Warehouse bool `json:"-"`
	// SlowCommits is for a sink whose commits take too long for a request to wait for. Under
	// `ack: sinks` it cannot be required.
	SlowCommits bool `json:"-"`
}

// Formats is for a [BackEnd] whose settings choose what a batch is stored as. A batch that is
// repeated keeps the format in which it was begun, or it would be stored once in each.
type Formats interface {
	// BatchFormat is a short name for the chosen format, and "" for the first that the back end had.
	BatchFormat() string
	// WithBatchFormat returns a copy of the settings that has another.
	WithBatchFormat(format string) BackEnd
}

// A Scope is what a back end's settings must fit.
type Scope struct {
	URL config.URL
	// Sources has the names of all of ingest's sources.
	Sources []string
	// HasInputs says that events may also come from sources that only other nodes know.
	HasInputs bool
	// Chosen has those that the sink's filter lets through.
	Chosen []string
	// DataDir and ActionsPackage are the settings of those names, as whole paths.
	DataDir, ActionsPackage string
	// Declared has what each source is known to send, by its name.
	Declared map[string][]Declared
}

// CheckSource reports a name that no event can have as its source.
func (s *Scope) CheckSource(at config.Place, name string) {
	if s.HasInputs {
		at.CheckName(name, nil)
		return
	}
	config.OneOf(at, name, s.Sources...)
}

// OpenOptions are what a sink is made with.
type OpenOptions struct {
	Name string
	URL  config.URL
	// ID is fit for a file name, is this sink's alone, and stays the same across restarts. A replay
	// has a sink of its own beside the usual one.
	ID string
	// Backfill says that the events may be at the destination already: they are a replay's or a command's.
	Backfill bool
	Log      *slog.Logger
	// Counter returns a metric of the back end's own, labelled with the sink's name. Every sink that
	// is opened under that name gets the same one.
	Counter func(name, help string) prometheus.Counter
}

// Unregistered is an [OpenOptions.Counter] for a command, which has no metrics.
func Unregistered(name, help string) prometheus.Counter {
	return prometheus.NewCounter(prometheus.CounterOpts{Name: name, Help: help})
}

// A Timeout is the setting of that name, for the back ends that have it.
type Timeout struct {
	// Timeout is the longest wait for one answer: to a request, to a SQL statement, or to a call of a destination's
	// action. It is from 100ms to 10m. For Azure Event Hubs the default is 30s.
	Timeout time.Duration `yaml:"timeout"`
}

// SetDefaults implements config.Defaulter. It lets a sink that hung resume within ten seconds.
func (t *Timeout) SetDefaults() { t.Timeout = 8 * time.Second }

// Check validates the setting in the group at `at`.
func (t *Timeout) Check(at config.Place) {
	config.Between(at.Key("timeout"), t.Timeout, 100*time.Millisecond, 10*time.Minute)
}
