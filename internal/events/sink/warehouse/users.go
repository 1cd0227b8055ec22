package warehouse

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/tidwall/gjson"
)

// maxUserSize limits what one row of users has in _extra and _trait_times. Beyond it, a value is in
// identifies alone.
const maxUserSize = 128 << 10

// traitTimesVersion numbers the format of _trait_times.
const traitTimesVersion = 1

// An identify is one that has a user. Its line is flattened again for merging, which takes less memory
// than its fields would.
type identify struct {
	row  *Row
	line string
}

// A Merge is what some identifies change in users.
type Merge struct {
	Added *RowSet
	// Updated has each changed user's new values, by the column's index. A nil is NULL.
	Updated map[string]map[int]*string
	// Extras counts the values put in _extra.
	Extras int
}

// UserIDs lists in order the users that the plan's identifies are for.
func (p *Plan) UserIDs() []string { return slices.Sorted(maps.Keys(p.identifies)) }

// MergeUsers merges the identifies of some of UserIDs into those of the users that are stored already.
// An identify whose row was not inserted is a repeat.
func (p *Plan) MergeUsers(ids []string, stored map[string]*User, inserted map[*Row]bool) Merge {
	t := p.sets[UsersTable].Table
	merge := Merge{Added: &RowSet{Table: t}, Updated: map[string]map[int]*string{}}
	for _, id := range ids {
		u := stored[id]
		if u == nil {
			u = newUser(t)
		}
		for _, i := range p.identifies[id] {
			m, _ := p.flattener.flatten(i.line) // It did not fail when the plan was made.
			u.merge(m, !inserted[i.row])
		}
		merge.Extras += u.extras
		u.setStandard(p.loadedAt)
		if stored[id] == nil {
			merge.Added.add(id, u.cells(id), u.extras)
		} else if u.changed {
			merge.Updated[id] = u.changes()
		}
	}
	return merge
}

// A User is a row of users while identifies are merged into it.
type User struct {
	table      *Table
	receivedAt time.Time
	// times has the timestamp of each trait's value, in Unix milliseconds. A trait goes by the name of its
	// column, or by its JSON pointer if it can have none.
	times map[string]int64
	extra extra
	// size is about what times and extra come to as JSON.
	size int
	// values has an entry for each of the table's columns, by its index.
	values []userValue
	// rowSize is the sum of their sizes.
	rowSize int

	changed bool
	// extras counts the values put in extra.
	extras int
}

type userValue struct {
	// changed says that the cell is to be written. One without a column stands for NULL.
	changed bool
	cell    Cell
	// size is the room that a trait takes in the row.
	size int
}

func newUser(t *Table) *User {
	return &User{table: t, times: make(map[string]int64, min(len(t.Columns), 64)), extra: extra{}, values: make([]userValue, len(t.Columns))}
}

// StoredUser reads the received_at, _trait_times and _extra of a row of users. Call NoteStored for its traits.
func StoredUser(users *Table, receivedAt time.Time, timesJSON, extraJSON string) (*User, error) {
	var stored struct {
		Version int              `json:"version"`
		Times   map[string]int64 `json:"times"`
	}
	if err := json.Unmarshal([]byte(timesJSON), &stored); err != nil || stored.Version > traitTimesVersion {
		return nil, fmt.Errorf("a row's %s was edited, or written by a later release; setting it to NULL lets loading go on", timesColumn)
	}
	u := newUser(users)
	maps.Copy(u.times, stored.Times)
	u.receivedAt = receivedAt
	u.extra = parseExtra(gjson.Parse(extraJSON))
	u.size = len(timesJSON) + len(extraJSON)
	return u, nil
}

// NoteStored takes account of a trait that is not NULL, and of its size in the row. A value with no time
// of its own is one that Segment wrote, and counts as of the row's received_at.
func (u *User) NoteStored(c *Column, size int) {
	u.put(c, userValue{size: size})
	if _, known := u.times[c.Name]; !known {
		u.times[c.Name] = u.receivedAt.UnixMilli()
	}
}

// merge takes from an identify the traits and context that are newer than the user's. Among equal
// timestamps the later arrival wins, but a repeat is no arrival: it changes nothing.
func (u *User) merge(m *message, isRepeat bool) {
	// Ingest writes both times, and in one format.
	timestamp, _ := time.Parse(time.RFC3339, m.timestamp)
	receivedAt, _ := time.Parse(time.RFC3339, m.receivedAt)
	if receivedAt.After(u.receivedAt) {
		u.receivedAt = receivedAt
		u.changed = true
	}
	at := timestamp.UnixMilli()
	for i := range m.fields {
		f := &m.fields[i]
		if f.path.section == inEnvelope || f.path.isTopLevel() {
			continue
		}
		trait := f.column
		if trait == "" {
			trait = string(f.path.pointer())
		}
		last, known := u.times[trait]
		if known && (at < last || at == last && isRepeat) {
			continue
		}
		c := u.table.Columns[f.column]
		if !known && !u.grow(len(trait)+len(`"":1700000000000,`)) && c == nil {
			continue
		}
		u.times[trait] = at
		u.changed = true
		u.set(c, f)
	}
}

// set gives a trait its value: in the column, which may be nil, or else in extra. A null clears it.
func (u *User) set(c *Column, f *field) {
	if len(u.extra) > 0 {
		u.extra.remove(f.path)
	}
	if c != nil && !c.Generated && u.setColumn(c, f) {
		return
	}
	if !f.isNull() && u.grow(len(f.path.key)+len(f.raw)) {
		u.extra.set(f)
		u.extras++
	}
}

// setColumn leaves NULL if the value does not fit, since the column's old value is no longer true.
func (u *User) setColumn(c *Column, f *field) (fits bool) {
	u.put(c, userValue{changed: true})
	text, ok := c.Type.convert(f)
	size := u.table.dialect.SizeInRow(c.Type.Kind, text)
	if f.isNull() || !ok || u.rowSize+size > u.table.dialect.MaxRowSize {
		return false
	}
	u.put(c, userValue{true, Cell{c, text, f.isPlain()}, size})
	return true
}

func (u *User) put(c *Column, value userValue) {
	u.rowSize += value.size - u.values[c.Index].size
	u.values[c.Index] = value
}

// grow takes room in extra or times, if there is any.
func (u *User) grow(size int) (ok bool) {
	if u.size+size > maxUserSize {
		return false
	}
	u.size += size
	return true
}

// setStandard gives the columns that are not traits their values.
func (u *User) setStandard(loadedAt string) {
	columns := u.table.Columns
	cells := []Cell{{Column: columns[timesColumn], Text: u.timesJSON()}}
	cells = appendTime(cells, columns["received_at"], formatTime(u.receivedAt))
	cells = appendTime(cells, columns[loadedColumn], loadedAt)
	u.put(columns[ExtraColumn], userValue{changed: true})
	if len(u.extra) > 0 {
		cells = append(cells, Cell{Column: columns[ExtraColumn], Text: u.extra.String()})
	}
	for _, c := range cells {
		u.put(c.Column, userValue{changed: true, cell: c})
	}
}

// timesJSON is the user's _trait_times. A transaction waits for it, so it is written without reflection.
func (u *User) timesJSON() string {
	b := make([]byte, 0, 48*len(u.times))
	b = fmt.Appendf(b, `{"version":%d,"times":{`, traitTimesVersion)
	for trait, at := range u.times {
		b = appendQuoted(b, trait)
		b = append(b, ':')
		b = strconv.AppendInt(b, at, 10)
		b = append(b, ',')
	}
	return string(bytes.TrimSuffix(b, []byte(","))) + "}}"
}

func (u *User) cells(id string) []Cell {
	cells := make([]Cell, 0, len(u.values))
	for _, value := range u.values {
		if value.cell.Column != nil {
			cells = append(cells, value.cell)
		}
	}
	return append(cells, Cell{Column: u.table.Columns["id"], Text: id})
}

func (u *User) changes() map[int]*string {
	changes := map[int]*string{}
	for i, value := range u.values {
		switch {
		case value.cell.Column != nil:
			changes[i] = &u.values[i].cell.Text
		case value.changed:
			changes[i] = nil
		}
	}
	return changes
}
