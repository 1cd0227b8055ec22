package warehouse

import (
	"cmp"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"hotpath/internal/platform/health"
)

const (
	// findingLife is how long something is reported after it was last seen.
	findingLife = time.Hour
	// maxRemembered bounds the names of one kind of finding, and maxNamed those in its message.
	maxRemembered, maxNamed = 1000, 10
)

// A findingKind is one reason for which values are not where a query looks for them. It is the finding's
// message, and takes the sink's name and a list of places.
type findingKind string

const (
	fullSchema    findingKind = "The sink “%s” keeps the properties of new events in tracks._extra, because a schema is full: %s. Drop tables that nobody needs, or raise max_tables."
	fullTable     findingKind = "The sink “%s” keeps new values in _extra, because a table is full: %s. Drop columns that nobody needs, or raise max_columns."
	unusableTable findingKind = "The sink “%s” cannot make, widen or use a table, so its values are in _extra or in the table for their type of event: %s."
	misfit        findingKind = "The sink “%s” has put values in _extra that do not fit their column: %s. Mend the sender, or change the column's type."
	replacedName  findingKind = "The sink “%s” keeps the letters of every script in names, so earlier values may be under another name: %s."
)

// An observation is a finding about one schema, table or column.
type observation struct {
	kind                  findingKind
	schema, table, column string
	detail                string
}

// Findings remembers what has lately kept values out of their columns. Any goroutine may use it.
type Findings struct {
	sink    string
	dialect *Dialect
	log     *slog.Logger

	mu   sync.Mutex
	seen map[findingKind]map[string]sightings // by the place, as a message names it
}

type sightings struct {
	count int
	last  time.Time
}

// NewFindings also logs each when it appears, for a command that has no health.
func NewFindings(sinkName string, d *Dialect, log *slog.Logger) *Findings {
	return &Findings{sink: sinkName, dialect: d, log: log, seen: map[findingKind]map[string]sightings{}}
}

// Add takes what a plan has observed, once its rows are stored.
func (f *Findings) Add(p *Plan) {
	f.mu.Lock()
	f.forget(time.Now())
	f.mu.Unlock()
	for o, count := range p.observed {
		f.observe(o, count)
	}
}

// NoteUnusable takes a fault of a table that only its sink can see.
func (f *Findings) NoteUnusable(t *Table, reason error) {
	f.observe(observation{unusableTable, t.Schema, t.Name, "", reason.Error()}, 1)
}

func (f *Findings) observe(o observation, count int) {
	place := f.placeOf(o)
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.seen[o.kind] == nil {
		f.seen[o.kind] = map[string]sightings{}
	}
	seen := f.seen[o.kind]
	earlier, known := seen[place]
	if !known && len(seen) == maxRemembered {
		return
	}
	if !known && len(seen) < maxNamed {
		f.log.Warn(fmt.Sprintf(string(o.kind), f.sink, place))
	}
	seen[place] = sightings{earlier.count + count, time.Now()}
}

func (f *Findings) placeOf(o observation) string {
	parts := slices.DeleteFunc([]string{o.schema, o.table, o.column}, func(part string) bool { return part == "" })
	place := f.dialect.Quote(parts...)
	switch {
	case o.kind == replacedName:
		return place + " replaces " + o.detail
	case o.detail != "":
		return fmt.Sprintf("%s (%.200s)", place, o.detail)
	}
	return place
}

func (f *Findings) forget(now time.Time) {
	for _, seen := range f.seen {
		maps.DeleteFunc(seen, func(_ string, s sightings) bool { return now.Sub(s.last) > findingLife })
	}
}

// Assess reports at most one finding of each kind. Only what is full is a problem, since a single stray
// event can cause the others.
func (f *Findings) Assess(a *health.Assessment) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.forget(a.Now)
	if message := strings.TrimSpace(f.message(fullSchema) + " " + f.message(fullTable)); message != "" {
		a.Warn("WarehouseFull", f.sink, "%s", message)
	}
	note := func(check string, kind findingKind) {
		if message := f.message(kind); message != "" {
			a.Note(check, f.sink, "%s", message)
		}
	}
	note("WarehouseTableUnusable", unusableTable)
	note("WarehouseColumnMisfit", misfit)
	note("WarehouseNameReplaced", replacedName)
}

// message names the places in which a kind was seen most, or is "".
func (f *Findings) message(kind findingKind) string {
	seen := f.seen[kind]
	if len(seen) == 0 {
		return ""
	}
	places := slices.SortedFunc(maps.Keys(seen), func(a, b string) int {
		return cmp.Or(seen[b].count-seen[a].count, strings.Compare(a, b))
	})
	list := strings.Join(places[:min(len(places), maxNamed)], ", ")
	if len(places) > maxNamed {
		list += fmt.Sprintf(" and %d more", len(places)-maxNamed)
	}
	return fmt.Sprintf(string(kind), f.sink, list)
}
