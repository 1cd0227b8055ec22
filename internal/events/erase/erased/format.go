package erased

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/klauspost/compress/gzip"
)

// formatVersion 2 has added to an entry all that follows its "devices". Version 1 reads as it is.
const formatVersion = 2

// MaxSize bounds a stored list.
const MaxSize = 2 << 30

// A document is a list as it is stored, exported and sent to a server. Bytes are in base64.
type document struct {
	Version int           `json:"version"`
	Groups  []storedGroup `json:"erased"`
}

type storedGroup struct {
	Key     key           `json:"key"`
	Entries storedEntries `json:"entries"`
}

// storedEntries are read and written one at a time, so that a long list takes no more memory than in use.
type storedEntries struct{ group *group }

type storedEntry struct {
	Hash    digest   `json:"hash"`
	Erased  int64    `json:"erased_ms"`
	Lifted  int64    `json:"lifted_ms,omitzero"`
	Derived bool     `json:"derived,omitzero"`
	Either  [][]byte `json:"devices,omitzero"`
	Devices [][]byte `json:"anonymous_ids,omitzero"`
	Earlier [][]byte `json:"earlier_ids,omitzero"`
	Voided  int64    `json:"voided_ms,omitzero"`
	Ahead   []int64  `json:"ahead_ms,omitzero"`
}

func (s *storedEntry) set(hash digest, e entry) {
	*s = storedEntry{
		Hash: hash, Erased: e.erased, Lifted: e.lifted, Voided: e.voided, Derived: e.derived,
		Either: e.values(eitherNote), Devices: e.values(deviceNote), Earlier: e.values(earlierNote),
	}
	for _, value := range e.values(aheadNote) {
		s.Ahead = append(s.Ahead, int64(binary.BigEndian.Uint64(value)))
	}
}

func (s *storedEntry) entry() entry {
	var notes []note
	for kind, values := range [...][][]byte{deviceNote: s.Devices, earlierNote: s.Earlier, eitherNote: s.Either} {
		for _, value := range values {
			notes = append(notes, newNote(noteKind(kind), value))
		}
	}
	for _, at := range s.Ahead {
		notes = append(notes, aheadAt(at))
	}
	return entry{erased: s.Erased, lifted: s.Lifted, voided: s.Voided, derived: s.Derived, notes: sortedNotes(notes)}
}

// MarshalJSONTo implements json.MarshalerTo.
func (s *storedEntries) MarshalJSONTo(out *jsontext.Encoder) error {
	if err := out.WriteToken(jsontext.BeginArray); err != nil {
		return err
	}
	var stored storedEntry
	for _, i := range s.group.index {
		stored.set(i.hash, s.group.entryAt(i).unpack())
		if err := json.MarshalEncode(out, &stored); err != nil {
			return err
		}
	}
	return out.WriteToken(jsontext.EndArray)
}

var errBadEntry = errors.New("it has an entry without its key, hash or time")

// UnmarshalJSONFrom implements json.UnmarshalerFrom.
func (s *storedEntries) UnmarshalJSONFrom(in *jsontext.Decoder) error {
	start, err := in.ReadToken()
	if err != nil {
		return err
	}
	if start.Kind() != '[' {
		return errBadEntry
	}
	s.group = new(group)
	var stored storedEntry
	var scratch packed
	for in.PeekKind() != ']' {
		stored = storedEntry{}
		if err := json.UnmarshalDecode(in, &stored); err != nil {
			return err
		}
		if stored.Hash == (digest{}) || stored.Erased <= 0 {
			return errBadEntry
		}
		if len(s.group.index) > maxEntries {
			return checkSize([]*group{s.group})
		}
		e := stored.entry()
		scratch = e.appendPacked(scratch[:0])
		s.group.add(stored.Hash, scratch)
	}
	_, err = in.ReadToken()
	return err
}

// Encode writes the stored form, which has the keys.
func (l *List) Encode(w io.Writer) error {
	doc := document{Version: formatVersion}
	for _, g := range l.groups {
		doc.Groups = append(doc.Groups, storedGroup{g.key, storedEntries{g}})
	}
	return json.MarshalEncode(jsontext.NewEncoder(w), &doc)
}

// Marshal returns what Encode writes.
func (l *List) Marshal() []byte {
	var text bytes.Buffer
	_ = l.Encode(&text) // A bytes.Buffer takes everything.
	return text.Bytes()
}

// Decode reads what [List.Encode] wrote, in this version or an earlier one.
func Decode(r io.Reader) (*List, error) {
	var doc document
	err := json.UnmarshalRead(io.LimitReader(r, MaxSize), &doc)
	switch {
	case doc.Version > formatVersion:
		return nil, fmt.Errorf("the list of erased ids has version %d, which needs a newer Hotpath", doc.Version)
	case err != nil:
		return nil, fmt.Errorf("it is not a whole list of erased ids: %w", err)
	case doc.Version < 1 || doc.Groups == nil:
		return nil, errors.New("it is not a list of erased ids, as `hotpath erase --export` writes")
	}

	list := new(List)
	for _, stored := range doc.Groups {
		g := stored.Entries.group
		if g == nil || len(g.index) == 0 {
			continue
		}
		if stored.Key == (key{}) {
			return nil, fmt.Errorf("it is not a whole list of erased ids: %w", errBadEntry)
		}
		g.key = stored.Key
		list, err = list.Merge(&List{groups: []*group{g.finish()}})
		if err != nil {
			return nil, err
		}
	}
	return list, nil
}

// Compress returns the form that sinks keep: the stored one in gzip, with the fingerprint for its comment.
func (l *List) Compress() []byte {
	var data bytes.Buffer
	for _, g := range l.groups {
		data.Grow(len(g.index)*len(digest{}) + len(g.entries))
	}
	text, _ := gzip.NewWriterLevel(&data, gzip.BestSpeed) // The level is valid.
	text.Comment = l.fingerprint
	_ = l.Encode(text) // A bytes.Buffer takes everything.
	_ = text.Close()
	return data.Bytes()
}

// Decompress reads what Compress returned. If that is l's own form, it returns l and reads no further.
func (l *List) Decompress(data []byte) (*List, error) {
	text, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return nil, fmt.Errorf("it is not a whole list of erased ids: %w", err)
	}
	if text.Comment == l.fingerprint && !l.IsEmpty() {
		return l, nil
	}
	return Decode(text)
}
