package catalog

import (
	"bytes"
	"sync"

	"hotpath/internal/events/event"
	"hotpath/internal/events/ingest/store"
	"hotpath/internal/events/spool"
)

// A batch is records with what they are counted under. That is copied out before they are stored, since by
// the end of a sync their lines have left the CPU's cache, and fetching them costs more than all the counting.
type batch struct {
	records []spool.Record
	labels  []label
	// names has the records' names one after the other.
	names []byte

	// The last record's label is kept with the end of its line, since the next mostly has the same source and type.
	last    label
	lineEnd []byte
}

type label struct {
	source, eventType string
	nameEnd           int
	// isForwarded is for an event that the node which took it in has counted.
	isForwarded bool
}

var batches = sync.Pool{New: func() any { return new(batch) }}

func (b *batch) fill(records []spool.Record) {
	b.records, b.labels, b.names = records, b.labels[:0], b.names[:0]
	for i := range records {
		if store.IsForwarded(&records[i].Tag) {
			b.labels = append(b.labels, label{nameEnd: len(b.names), isForwarded: true})
			continue
		}
		line := event.Line(records[i].Data)
		if b.lineEnd == nil || !bytes.HasSuffix(line, b.lineEnd) {
			b.last.source = line.Source()
			b.lineEnd = append(append(append(b.lineEnd[:0], `,"sourceName":"`...), b.last.source...), `"}`...)
		}
		eventType, name := line.TypeAndName()
		if string(eventType) != b.last.eventType {
			b.last.eventType = string(eventType)
		}
		if len(name) > maxNameLength {
			name = append(bytes.ToValidUTF8(name[:maxNameLength], nil), "…"...)
		}
		b.names = append(b.names, name...)
		b.last.nameEnd = len(b.names)
		b.labels = append(b.labels, b.last)
	}
}

func (b *batch) release() {
	b.records = nil
	batches.Put(b)
}
