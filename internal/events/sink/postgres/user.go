package postgres

import (
	"bytes"
	"fmt"
	"strconv"
	"time"

	"github.com/tidwall/gjson"
)

// maxUserSize limits what one row of users has in _extra and _trait_times. Beyond it, a value is in
// identifies alone.
const maxUserSize = 128 << 10

// traitTimes is the content of _trait_times.
type traitTimes struct {
	Version int `json:"version"`
	// Times has the timestamp of each trait's value, in Unix milliseconds. A trait goes by the name of its
	// column, or by its JSON pointer if it can have none.
	Times map[string]int64 `json:"times"`
}

const traitTimesVersion = 1

// A user is a row of users while identifies are merged into it.
type user struct {
	id         string
	receivedAt time.Time
	times      map[string]int64
	extra      extra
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
	cell    cell
	// size is the room that a trait takes in the row.
	size int
}

func newUser(t *table, id string) *user {
	return &user{id: id, times: make(map[string]int64, min(len(t.columns), 64)), extra: extra{}, values: make([]userValue, len(t.columns))}
}

// timesJSON is the user's traitTimes. Postgres waits for it, so it is written without reflection.
func (u *user) timesJSON() string {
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

// merge takes from an identify the traits and context that are newer than the user's. Among equal
// timestamps the later arrival wins, but a repeat is no arrival: it changes nothing.
func (u *user) merge(users *table, m *message, isRepeat bool) {
	timestamp, receivedAt := m.times()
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
		c := users.columns[f.column]
		if !known && !u.grow(len(trait)+len(`"":1700000000000,`)) && c == nil {
			continue
		}
		u.times[trait] = at
		u.changed = true
		u.set(c, f)
	}
}

// set gives a trait its value: in the column, which may be nil, or else in extra. A null clears it.
func (u *user) set(c *column, f *field) {
	if len(u.extra) > 0 {
		u.extra.remove(f.path)
	}
	if c != nil && !c.Generated && u.setColumn(c, f) {
		return
	}
	if f.kind != gjson.Null && u.grow(len(f.path.key)+len(f.raw)) {
		u.extra.set(f)
		u.extras++
	}
}

// setColumn leaves NULL if the value does not fit, since the column's old value is no longer true.
func (u *user) setColumn(c *column, f *field) (fits bool) {
	u.write(c, cell{})
	u.setInline(c, 0)
	if f.kind == gjson.Null {
		return false
	}
	text, ok := c.Type.convert(f)
	size := c.Type.inlineSize(text)
	if !ok || u.rowSize+size > maxRowSize {
		return false
	}
	u.write(c, cell{c, text, f.isPlain()})
	u.setInline(c, size)
	return true
}

func (u *user) setInline(c *column, size int) {
	u.rowSize += size - u.values[c.index].size
	u.values[c.index].size = size
}

func (u *user) write(c *column, value cell) {
	u.values[c.index].changed = true
	u.values[c.index].cell = value
}

// grow takes room in extra or times, if there is any.
func (u *user) grow(size int) (ok bool) {
	if u.size+size > maxUserSize {
		return false
	}
	u.size += size
	return true
}
