package erased

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/go-json-experiment/json"

	"hotpath/internal/platform/route"
)

const formatVersion = 1

// MaxSize bounds a stored list.
const MaxSize = 2 << 30

// A document is a list as it is stored, exported and sent to a server. Bytes are in base64.
type document struct {
	Version int           `json:"version"`
	Groups  []storedGroup `json:"erased"`
}

type storedGroup struct {
	Key     key           `json:"key"`
	Entries []storedEntry `json:"entries"`
}

type storedEntry struct {
	Hash  digest `json:"hash"`
	Entry entry  `json:",embed"` //nolint:staticcheck // The linter does not know this option of the JSON package.
}

// Marshal returns the stored form, which has the keys.
func (l *List) Marshal() []byte {
	doc := document{Version: formatVersion}
	for _, g := range l.groups {
		stored := storedGroup{Key: g.key, Entries: make([]storedEntry, 0, len(g.entries))}
		for hash, e := range g.entries {
			stored.Entries = append(stored.Entries, storedEntry{hash, e})
		}
		slices.SortFunc(stored.Entries, func(a, b storedEntry) int { return bytes.Compare(a.Hash[:], b.Hash[:]) })
		doc.Groups = append(doc.Groups, stored)
	}
	return append(route.Marshal(doc), '\n')
}

// Decode reads what [List.Marshal] wrote.
func Decode(r io.Reader) (*List, error) {
	var doc document
	err := json.UnmarshalRead(io.LimitReader(r, MaxSize), &doc)
	switch {
	case doc.Version > formatVersion:
		return nil, fmt.Errorf("the list of erased ids has version %d, which needs a newer Hotpath", doc.Version)
	case err != nil:
		return nil, fmt.Errorf("it is not a whole list of erased ids: %w", err)
	case doc.Version != formatVersion || doc.Groups == nil:
		return nil, errors.New("it is not a list of erased ids, as `hotpath erase --export` writes")
	}

	l := new(List)
	for _, stored := range doc.Groups {
		for _, e := range stored.Entries {
			if stored.Key == (key{}) || e.Hash == (digest{}) || e.Entry.Erased <= 0 {
				return nil, errors.New("the list of erased ids has an entry without its key, hash or time")
			}
			l.groupFor(stored.Key).entries[e.Hash] = e.Entry
		}
		if err := l.checkSize(); err != nil {
			return nil, err
		}
	}
	for i := range l.groups {
		l.groups[i].filter = newFilter(l.groups[i].entries)
	}
	l.summarize()
	return l, nil
}
