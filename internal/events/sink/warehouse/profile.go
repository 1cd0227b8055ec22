package warehouse

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"
)

// MaxProfileSize limits what a row of users or accounts has in _extra and _trait_times. Beyond it, a value
// is in identifies or groups alone.
const MaxProfileSize = 128 << 10

// traitTimesVersion numbers the format of _trait_times.
const traitTimesVersion = 1

// A StoredProfile is what a sink reads of a row of users or accounts.
type StoredProfile struct {
	// ReceivedAt is zero for NULL.
	ReceivedAt time.Time
	// Times is its _trait_times and Extra its _extra, with {} for NULL. Either is "" if it was too large
	// to read. Such an Extra stays as it is, and such Times start afresh.
	Times, Extra string
	// Sizes has the room that each trait takes in the row, by its column's index. It is 0 for NULL.
	Sizes []int
}

// A profile is a row of users or accounts while events are merged into it.
type profile struct {
	plan       *Plan
	table      *Table
	receivedAt time.Time
	// times has the time of each trait's value, in Unix milliseconds. A trait goes by the name of its
	// column, or by its JSON pointer if it can have none.
	times map[string]int64
	// extra is nil if it is to stay as it is.
	extra *tree
	// size is about what times and extra come to as JSON.
	size int
	// values has an entry for each of the table's columns, by its index.
	values []profileValue
	// rowSize is the sum of their sizes.
	rowSize int

	changed bool
	// extras counts the values put in extra.
	extras int
}

type profileValue struct {
	// changed says that the cell is to be written. One without a column stands for NULL.
	changed bool
	cell    Cell
	// size is the room that a trait takes in the row.
	size int
}

func newProfile(plan *Plan, t *Table) *profile {
	return &profile{
		plan: plan, table: t, extra: &tree{raw: "{}"},
		times: make(map[string]int64, min(len(t.Columns), 64)), values: make([]profileValue, len(t.Columns)),
	}
}

func (p *profile) restore(stored *StoredProfile) error {
	var times struct {
		Version int              `json:"version"`
		Times   map[string]int64 `json:"times"`
	}
	if err := json.Unmarshal([]byte(cmp.Or(stored.Times, "{}")), &times); err != nil || times.Version > traitTimesVersion {
		return fmt.Errorf("a row's %s was edited, or written by a later release; setting it to NULL lets loading go on", TimesColumn)
	}
	p.receivedAt = stored.ReceivedAt
	for trait, at := range times.Times {
		if !p.receivedAt.IsZero() { // No trait is newer than its row, whatever a stored time says.
			at = min(at, p.receivedAt.UnixMilli())
		}
		p.times[trait] = at
	}
	p.size = len(stored.Times) + len(stored.Extra)
	p.extra.raw = stored.Extra
	if stored.Extra == "" || stored.Extra[0] != '{' {
		p.extra = nil
	}
	for _, c := range p.table.Columns {
		if stored.Sizes[c.Index] == 0 {
			continue
		}
		p.put(c, profileValue{size: stored.Sizes[c.Index]})
		// A value with no time of its own is one that Segment wrote.
		if _, known := p.times[c.Name]; !known {
			p.times[c.Name] = p.receivedAt.UnixMilli()
		}
	}
	return nil
}

// merge takes from an event the traits that are newer than the profile's. Among equal times the later
// arrival wins, but a repeat is no arrival: it changes nothing.
func (p *profile) merge(m *message, isRepeat bool) {
	// Ingest writes both times, and in one format.
	timestamp, _ := time.Parse(time.RFC3339, m.timestamp)
	receivedAt, _ := time.Parse(time.RFC3339, m.receivedAt)
	if receivedAt.After(p.receivedAt) {
		p.receivedAt = receivedAt
		p.changed = true
	}
	// A time in the future would win over every event until then.
	at := min(timestamp.UnixMilli(), receivedAt.UnixMilli())
	for i := range m.fields {
		f := &m.fields[i]
		if f.path.isTopLevel() || f.isRest || !slices.Contains(m.layout.profile.sections, f.path.section) {
			continue
		}
		trait := f.column
		if trait == "" {
			trait = string(f.path.pointer())
		}
		last, known := p.times[trait]
		if known && (at < last || at == last && isRepeat) {
			continue
		}
		c := p.table.Columns[f.column]
		if !known && !p.grow(sizeOfKey(trait)+len("1700000000000"), 0) && c == nil {
			continue
		}
		p.times[trait] = at
		p.changed = true
		p.set(c, f)
	}
}

// set gives a trait its value: in the column, which may be nil, or else in extra. A null clears it.
func (p *profile) set(c *Column, f *field) {
	freed := 0
	if p.extra != nil && !p.extra.isEmpty() {
		freed = p.extra.remove(f.path)
		p.size -= freed
	}
	if c != nil && !c.Generated && p.setColumn(c, f) || f.isNull() {
		return
	}
	if c != nil {
		p.plan.noteMisfit(p.table, c)
	}
	if p.extra == nil || len(f.raw) > MaxProfileSize {
		return
	}
	value := string(forJSONColumn(f.raw))
	if p.grow(p.extra.growth(f.path, sizeInJSONColumn(value)), freed) {
		p.extra.set(f.path, &tree{raw: value})
		p.extras++
	}
}

// setColumn leaves NULL if the value does not fit, since the column's old value is no longer true.
func (p *profile) setColumn(c *Column, f *field) (fits bool) {
	p.put(c, profileValue{changed: true})
	text, ok := c.Type.convert(f)
	if !ok {
		text, ok = c.Type.cutTime(f.text)
	}
	size := p.table.dialect.SizeInRow(c.Type.Kind, text)
	if f.isNull() || !ok || p.rowSize+size > p.table.dialect.MaxRowSize {
		return false
	}
	p.put(c, profileValue{true, Cell{c, text, f.isPlain()}, size})
	return true
}

func (p *profile) put(c *Column, value profileValue) {
	p.rowSize += value.size - p.values[c.Index].size
	p.values[c.Index] = value
}

// grow takes room in extra or times, if there is any. A value always gets what its forerunner has freed.
func (p *profile) grow(size, freed int) (ok bool) {
	if p.size+size > MaxProfileSize && size > freed {
		return false
	}
	p.size += size
	return true
}

// keepID puts the id of a profile that is stored under its hash in extra, whatever its size.
func (p *profile) keepID(m *message) {
	if p.extra != nil && p.extra.open() {
		p.extra.members[m.layout.profile.key] = &tree{raw: string(appendQuoted(nil, m.profileID))}
	}
}

// setStandard gives the columns that are not traits their values.
func (p *profile) setStandard() {
	columns := p.table.Columns
	cells := []Cell{{Column: columns[TimesColumn], Text: p.timesJSON()}}
	cells = appendTime(cells, columns["received_at"], formatTime(p.receivedAt))
	cells = appendTime(cells, columns[loadedColumn], p.plan.loadedAt)
	switch {
	case p.extra == nil:
	case p.extra.isEmpty():
		p.put(columns[ExtraColumn], profileValue{changed: true})
	default:
		cells = append(cells, Cell{Column: columns[ExtraColumn], Text: string(p.extra.appendJSON(nil))})
	}
	for _, c := range cells {
		p.put(c.Column, profileValue{changed: true, cell: c})
	}
}

// timesJSON is the profile's _trait_times. A transaction waits for it, so it is written without reflection.
func (p *profile) timesJSON() string {
	b := make([]byte, 0, 48*len(p.times))
	b = fmt.Appendf(b, `{"version":%d,"times":{`, traitTimesVersion)
	for trait, at := range p.times {
		b = appendQuoted(b, trait)
		b = append(b, ':')
		b = strconv.AppendInt(b, at, 10)
		b = append(b, ',')
	}
	return string(bytes.TrimSuffix(b, []byte(","))) + "}}"
}

func (p *profile) cells(id string) []Cell {
	cells := make([]Cell, 0, len(p.values))
	for _, value := range p.values {
		if value.cell.Column != nil {
			cells = append(cells, value.cell)
		}
	}
	return append(cells, Cell{Column: p.table.Columns["id"], Text: id})
}

func (p *profile) changes() (changes map[int]*string, size int) {
	changes = map[int]*string{}
	for i, value := range p.values {
		switch {
		case value.cell.Column != nil:
			changes[i] = new(value.cell.Text)
			size += len(value.cell.Text)
		case value.changed:
			changes[i] = nil
		}
	}
	return changes, size
}
