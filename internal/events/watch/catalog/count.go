package catalog

import (
	"time"

	"hotpath/internal/events/keypath"
	"hotpath/internal/platform/rawjson"
)

// Every event is counted. These say which have their properties read too.
const (
	readEachSecond = 2000
	readFirstOfDay = 100 // of each name
	readOneIn      = 500 // of each name's other events
	// maxFirstsEachSecond bounds the time that goes to the first events of invented names.
	maxFirstsEachSecond = 10_000
	maxItemsRead        = 50 // of one array
	maxValuesRead       = 4 * maxEntryProperties
	// maxBytesEachSecond bounds how long one source's large or deep events hold the lock, for which every
	// source's requests wait. A value counts again at each depth, and for bytesPerValue more than it has.
	maxBytesEachSecond = 32 << 20
	bytesPerValue      = 64
)

// A counter adds records to contents. Its records come in about the order of their times.
type counter struct {
	reads, firsts allowance

	// These are where the event in hand is counted.
	source *source
	names  *names

	// These are for reading its properties.
	entry      *entry
	at         int64
	path       []byte
	valuesLeft int
}

// count adds the records that have Data, but for the forwarded ones, and returns how many have it.
func (c *counter) count(to *contents, b *batch) (covered uint64) {
	var last label
	for i, l := range b.labels {
		r := &b.records[i]
		if r.Data != nil {
			covered++
		}
		if l.isForwarded {
			continue
		}
		if last == (label{}) || l.source != last.source || l.eventType != last.eventType {
			c.source = to.source(l.source)
			c.names = c.source.names(l.eventType)
		}
		if r.Data != nil {
			c.countOne(b.names[last.nameEnd:l.nameEnd], r.Data, r.Time)
		}
		last = l
	}
	return covered
}

func (c *counter) countOne(name, line []byte, at int64) {
	e := c.names.ByName[string(name)]
	if e == nil {
		e = c.source.addName(c.names, string(name), at)
	}
	e.Count.add(at, 1)

	today := e.Count.on(dayOf(at))
	isDue := c.reads.take(at, readEachSecond) || today%readOneIn == 0 || today <= readFirstOfDay && c.firsts.take(at, maxFirstsEachSecond)
	if isDue && c.source.bytesRead.take(at, maxBytesEachSecond) {
		c.read(e, line, at)
	}
}

func (c *counter) read(e *entry, line []byte, at int64) {
	e.Read.add(at, 1)
	c.entry, c.at, c.valuesLeft = e, at, maxValuesRead
	c.source.bytesRead.used += len(line)
	for key, value := range rawjson.Members(line) {
		if key = rawjson.Text(key); value[0] == '{' && (string(key) == "properties" || string(key) == "traits") {
			c.path = append(c.path[:0], key...)
			c.readWithin(value)
		}
	}
}

// readWithin reads the members or items of the value at c.path.
func (c *counter) readWithin(value []byte) {
	parent := len(c.path)
	switch value[0] {
	case '{':
		for key, member := range rawjson.Members(value) {
			c.path = keypath.AppendKey(c.path[:parent], rawjson.Text(key))
			if !c.readValue(member) {
				return
			}
		}
	case '[':
		for i, item := range rawjson.Items(value) {
			c.path = append(c.path[:parent], keypath.AnyItem...)
			if i == maxItemsRead || !c.readValue(item) {
				return
			}
		}
	}
}

// readValue notes the value at c.path, and reports whether more of the event may be read.
func (c *counter) readValue(value []byte) bool {
	c.valuesLeft--
	c.source.bytesRead.used += len(value) + bytesPerValue
	valueType := rawjson.TypeOf(value)
	seen := c.entry.Properties[string(c.path)].as(valueType)
	if seen == nil && len(c.path) <= keypath.MaxLength {
		seen = c.source.addProperty(c.entry, string(c.path), valueType, c.at)
	}
	if seen != nil {
		seen.Count.add(c.at, 1)
		if isTime(value) {
			seen.Times.add(c.at, 1)
		}
		c.readWithin(value)
	}
	return c.valuesLeft > 0
}

func isTime(value []byte) bool {
	const shortest = `"2006-01-02T15:04:05Z"`
	if value[0] != '"' || len(value) < len(shortest) || len(value) > 2*len(shortest) || value[5] != '-' || value[11] != 'T' {
		return false
	}
	_, err := time.Parse(time.RFC3339, string(value[1:len(value)-1]))
	return err == nil
}
