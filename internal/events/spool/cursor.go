package spool

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"strings"

	"hotpath/internal/platform/disk"
)

// A cursor's file has two slots, a page apart, that are overwritten by turns. A torn write spoils
// only the one being written, and a full disk stops neither.
const (
	cursorDir    = "cursors"
	cursorSuffix = ".cursor"
	cursorMagic  = "HOTCURSR"
	slotSize     = 512
	slotSpacing  = 4096
	noteOffset   = 54
	maxNoteSize  = slotSize - noteOffset - 4
)

// A Mark is what a cursor stores.
type Mark struct {
	// At is where its reader will go on. Records before it may be removed.
	At Position
	// Promised, if it is beyond At, ends a stretch that the reader has begun to act on as a whole.
	Promised Position
	// Note is the reader's own, of up to 454 bytes.
	Note string
}

// A Cursor is a reader's durable place. One goroutine may save it.
type Cursor struct {
	log  *Log
	name string
	turn uint64 // of the last durable save
	mark Mark   // under log.mu

	rebuilt bool
}

// Rebuilt reports whether Open found the cursor unreadable, and put it at the oldest record.
func (c *Cursor) Rebuilt() bool { return c.rebuilt }

func (c *Cursor) path() string { return filepath.Join(c.log.dir, cursorDir, c.name+cursorSuffix) }

// Cursors returns every cursor, by name.
func (l *Log) Cursors() map[string]*Cursor {
	l.mu.Lock()
	defer l.mu.Unlock()
	return maps.Clone(l.cursors)
}

// NewCursor stores a cursor, in place of any with that name. The name must be fit for a file.
func (l *Log) NewCursor(name string, mark Mark) (*Cursor, error) {
	c := &Cursor{log: l, name: name, mark: mark}
	content := make([]byte, slotSpacing+slotSize)
	copy(content, encodeSlot(0, mark))
	copy(content[slotSpacing:], encodeSlot(0, mark))
	if err := disk.Replace(l.fs, c.path(), content); err != nil {
		return nil, err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.cursors[name] = c
	return c, nil
}

// Mark is what was last saved.
func (c *Cursor) Mark() Mark {
	c.log.mu.Lock()
	defer c.log.mu.Unlock()
	return c.mark
}

// Save stores m durably. After an error either mark may be the one that a restart finds.
func (c *Cursor) Save(m Mark) error {
	if err := c.write(c.turn+1, m); err != nil {
		return err
	}
	c.turn++
	c.log.mu.Lock()
	defer c.log.mu.Unlock()
	c.mark = m
	return nil
}

func (c *Cursor) write(turn uint64, m Mark) error {
	file, err := c.log.fs.Open(c.path())
	if err != nil {
		return err
	}
	if _, err = file.WriteAt(encodeSlot(turn, m), int64(turn%2)*slotSpacing); err == nil {
		err = file.Sync()
	}
	return errors.Join(err, file.Close())
}

// Delete removes the cursor, and with it the hold that it has on records.
func (c *Cursor) Delete() error {
	if err := c.log.fs.Remove(c.path()); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := c.log.fs.SyncDir(filepath.Dir(c.path())); err != nil {
		return err
	}
	c.log.mu.Lock()
	defer c.log.mu.Unlock()
	delete(c.log.cursors, c.name)
	return nil
}

func encodeSlot(turn uint64, m Mark) []byte {
	if len(m.Note) > maxNoteSize {
		panic(fmt.Sprintf("spool: a note of %d bytes", len(m.Note)))
	}
	b := le.AppendUint64(le.AppendUint32([]byte(cursorMagic), formatVersion), turn)
	b = appendPosition(appendPosition(b, place{Seq: m.At.Seq}), place{Seq: m.Promised.Seq})
	b = append(le.AppendUint16(b, uint16(len(m.Note))), m.Note...)
	return seal(append(b, make([]byte, slotSize-4-len(b))...))
}

func (l *Log) loadCursors() error {
	files, err := l.fs.List(filepath.Join(l.dir, cursorDir))
	for _, file := range files {
		if name, ok := strings.CutSuffix(file, cursorSuffix); ok && err == nil {
			err = l.loadCursor(name)
		}
	}
	return err
}

func (l *Log) loadCursor(name string) error {
	c, found := &Cursor{log: l, name: name}, false
	content, err := disk.ReadFile(l.fs, c.path(), slotSpacing+slotSize)
	if err != nil {
		return err
	}
	for at := 0; at+slotSize <= len(content); at += slotSpacing {
		slot, ok := unseal(content[at : at+slotSize])
		if !ok {
			continue
		}
		if version := le.Uint32(slot[8:]); version > formatVersion {
			return newerFormat(c.path(), version)
		}
		if turn := le.Uint64(slot[12:]); !found || turn > c.turn {
			note := slot[noteOffset:][:min(int(le.Uint16(slot[52:])), maxNoteSize)]
			c.turn, c.mark, found = turn, Mark{Position{positionAt(slot[20:]).Seq}, Position{positionAt(slot[36:]).Seq}, string(note)}, true
		}
	}
	if !found {
		l.log.Error("a cursor is damaged; it starts again from the oldest record, which repeats events", "file", c.path())
		c, err := l.NewCursor(name, Mark{At: l.Oldest()})
		if err == nil {
			c.rebuilt = true
		}
		return err
	}
	l.cursors[name] = c
	// The last process may have died before this slot was synced.
	return c.write(c.turn, c.mark)
}
