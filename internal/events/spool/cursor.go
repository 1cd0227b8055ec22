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
	maxNoteSize  = 454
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
	if err := c.create(0, mark); err != nil {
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
	err := c.write(c.turn+1, encodeSlot(c.turn+1, m))
	if errors.Is(err, fs.ErrNotExist) {
		err = c.recreate(c.turn+1, m)
	}
	if err != nil {
		return err
	}
	c.turn++
	c.log.mu.Lock()
	defer c.log.mu.Unlock()
	c.mark = m
	return nil
}

func (c *Cursor) create(turn uint64, m Mark) error {
	content := make([]byte, slotSpacing+slotSize)
	copy(content, encodeSlot(turn, m))
	copy(content[slotSpacing:], encodeSlot(turn, m))
	return disk.Replace(c.log.fs, c.path(), content)
}

// recreate is for a file that was deleted under a running server.
func (c *Cursor) recreate(turn uint64, m Mark) error {
	l := c.log
	l.mu.Lock()
	inUse := l.cursors[c.name] == c
	l.mu.Unlock()
	if !inUse {
		return fmt.Errorf("the cursor %s has been deleted", c.name)
	}
	// If the whole spool is away, a new folder would stand in the way of its return.
	if _, err := l.fs.List(l.dir); err != nil {
		return err
	}
	if err := disk.MkdirAll(l.fs, filepath.Dir(c.path())); err != nil {
		return err
	}
	l.log.Warn("a cursor's file was deleted, and is written again", "file", c.path())
	return c.create(turn, m)
}

func (c *Cursor) write(turn uint64, slot []byte) error {
	file, err := c.log.fs.Open(c.path())
	if err != nil {
		return err
	}
	_, err = file.WriteAt(slot, int64(turn%2)*slotSpacing)
	if err == nil {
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
	b := le.AppendUint32([]byte(cursorMagic), formatVersion)
	b = le.AppendUint64(b, turn)
	b = le.AppendUint64(b, m.At.Seq)
	b = le.AppendUint64(b, m.Promised.Seq)
	b = le.AppendUint16(b, uint16(len(m.Note)))
	b = append(b, m.Note...)
	padding := make([]byte, slotSize-4-len(b))
	return seal(append(b, padding...))
}

// decodeMark reads a slot of either format. Format 1 has a byte offset behind each position.
func decodeMark(slot []byte, version uint32) Mark {
	positionSize := 8
	if version == 1 {
		positionSize = 16
	}
	at := slot[20:]
	promised := at[positionSize:]
	note := promised[positionSize:]
	noteSize := min(int(le.Uint16(note)), maxNoteSize)
	return Mark{Position{le.Uint64(at)}, Position{le.Uint64(promised)}, string(note[2:][:noteSize])}
}

// loadCursors returns the names of those that are damaged.
func (l *Log) loadCursors() (damaged []string, err error) {
	files, err := l.fs.List(filepath.Join(l.dir, cursorDir))
	if err != nil {
		return nil, err
	}
	for _, file := range files {
		name, isCursor := strings.CutSuffix(file, cursorSuffix)
		if !isCursor {
			continue
		}
		if err := l.loadCursor(name); err != nil {
			return nil, err
		}
		if l.cursors[name] == nil {
			damaged = append(damaged, name)
		}
	}
	return damaged, nil
}

func (l *Log) loadCursor(name string) error {
	c := &Cursor{log: l, name: name}
	content, err := disk.ReadFile(l.fs, c.path(), slotSpacing+slotSize)
	if err != nil {
		return err
	}
	var newest []byte
	for at := 0; at+slotSize <= len(content); at += slotSpacing {
		slot := content[at : at+slotSize]
		if _, intact := unseal(slot); !intact {
			continue
		}
		version, turn := le.Uint32(slot[8:]), le.Uint64(slot[12:])
		if version > formatVersion {
			return newerFormat(c.path(), version)
		}
		if newest == nil || turn > c.turn {
			newest, c.turn, c.mark = slot, turn, decodeMark(slot, version)
		}
	}
	if newest == nil {
		return nil
	}
	l.cursors[name] = c
	// The last process may have died before this slot was synced. It is written as it was, even in
	// format 1, since only then is a torn write harmless.
	return c.write(c.turn, newest)
}

func (l *Log) rebuildCursors(names []string) error {
	for _, name := range names {
		c, err := l.NewCursor(name, Mark{At: l.Oldest()})
		if err != nil {
			return err
		}
		c.rebuilt = true
		l.log.Error("a cursor is damaged; it starts again from the oldest record, which may repeat events", "file", c.path())
	}
	return nil
}
