package spool

import (
	"bytes"
	"path/filepath"
	"slices"
	"strings"
)

// A quiet node writes a block for every few records, so finding its tags would mean reading all of a
// segment. Such a segment gets a file with a copy of them when it ends. The copy only saves time: it
// is not synced, and one that is torn or absent is done without.
const (
	tagsSuffix     = ".tags"
	tagsMagic      = "HOTSTAGS"
	tagsHeaderSize = 20
	taggedSize     = tagSize + 8 // with the time

	// A segment needs a copy from manyBlocks on, unless they average over manyRecords.
	manyBlocks, manyRecords = 256, 64
	maxTagsFile             = 12 << 20
)

func (l *Log) tagsPath(s *segment) string { return filepath.Join(l.dir, s.name()+tagsSuffix) }

// A tagCopy gathers the tags of the segment that is being written. Its zero value gathers nothing.
type tagCopy struct {
	content         []byte
	blocks, records int
	entries         []indexEntry
}

func newTagCopy(s *segment) tagCopy {
	header := le.AppendUint32([]byte(tagsMagic), formatVersion)
	return tagCopy{content: le.AppendUint64(header, s.base.seq)}
}

func (t *tagCopy) add(b *newBlock) {
	t.blocks++
	t.records += int(b.count)
	if t.records > max(t.blocks, manyBlocks)*manyRecords || len(t.content) > maxTagsFile {
		t.content = nil
	}
	if t.content == nil {
		return
	}
	t.entries, _ = b.parseIndex(t.entries, b.index())
	for i := range t.entries {
		t.content = append(t.content, t.entries[i].tag[:]...)
		t.content = le.AppendUint64(t.content, uint64(t.entries[i].time))
	}
}

// saveTags is called as the last segment ends.
func (c *committer) saveTags() {
	gathered := c.tags
	c.tags = tagCopy{}
	if gathered.content == nil || gathered.blocks < manyBlocks {
		return
	}
	file, err := c.fs.Create(c.tagsPath(c.last()))
	if err == nil {
		_, _ = file.WriteAt(seal(gathered.content), 0)
		_ = file.Close()
	}
}

// isStrayCopy reports whether name is that of a copy whose segment is not among names.
func isStrayCopy(name string, names []string) bool {
	segmentName, isCopy := strings.CutSuffix(name, tagsSuffix)
	return isCopy && !slices.Contains(names, segmentName)
}

// A TagVisitor is given a record without its Data.
type TagVisitor func(seq uint64, time int64, tag *[tagSize]byte)

// Tags visits each kept record from a position up to the head. It inflates nothing.
func (l *Log) Tags(from Position, visit TagVisitor) error {
	head, _ := l.Head()
	r := l.NewReader(from)
	defer r.Close()
	for r.at.Before(head) {
		l.mu.Lock()
		s, end := l.segmentOf(r.at.Seq)
		l.mu.Unlock()
		if s == nil || l.visitCopy(s, r.at, end.position(), visit) {
			r.at = end.position()
		}
		if err := r.visitIndexes(end.position(), visit); err != nil {
			return err
		}
	}
	return nil
}

// visitCopy reports whether the segment has a good copy of its tags.
func (l *Log) visitCopy(s *segment, from, end Position, visit TagVisitor) bool {
	size := tagsHeaderSize + (end.Seq-s.base.seq)*taggedSize + 4
	file, err := l.fs.Open(l.tagsPath(s))
	if err != nil {
		return false
	}
	defer file.Close()
	actual, err := file.Size()
	if err != nil || uint64(actual) != size {
		return false
	}
	sealed := make([]byte, size)
	if _, err := file.ReadAt(sealed, 0); err != nil {
		return false
	}
	content, intact := unseal(sealed)
	if !intact || !bytes.HasPrefix(content, newTagCopy(s).content) {
		return false
	}
	for seq := from.Seq; seq < end.Seq; seq++ {
		tagged := content[tagsHeaderSize+(seq-s.base.seq)*taggedSize:]
		visit(seq, int64(le.Uint64(tagged[tagSize:])), (*[tagSize]byte)(tagged))
	}
	return true
}

func (r *Reader) visitIndexes(until Position, visit TagVisitor) error {
	var h header
	for r.at.Before(until) {
		err := r.seek(&h)
		if err == nil {
			err = r.readIndex(&h)
		}
		if isGap(err) {
			_ = r.passOver(err, until)
			continue
		}
		if err != nil {
			return err
		}
		for ; h.holds(r.at); r.at.Seq++ {
			e := &r.entries[r.at.Seq-h.start.seq]
			visit(r.at.Seq, e.time, &e.tag)
		}
		r.next = h.end()
	}
	return nil
}
