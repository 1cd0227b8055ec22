// Package spool is a durable log with group commit and any number of readers, each of which may
// keep a durable cursor. Readers see only what has been synced.
package spool

import (
	"errors"
	"fmt"
	"log/slog"
	"sync"

	"github.com/prometheus/client_golang/prometheus"

	"hotpath/internal/platform/disk"
)

var (
	// ErrFull means that a size limit stops intake until records are delivered or room is made.
	ErrFull = errors.New("the spool is full")
	// ErrClosed is what Append returns after Close.
	ErrClosed = errors.New("the spool is closed")
)

// Options say where and how to open a Log. The caller sees to it that no other process has Dir.
type Options struct {
	Config
	FS       disk.FS
	Dir      string
	Log      *slog.Logger
	Registry prometheus.Registerer
}

// A Log is an open spool.
type Log struct {
	config  Config
	fs      disk.FS
	dir     string
	id      string
	log     *slog.Logger
	metrics metrics

	mu       sync.Mutex
	segments []segment
	head     place         // the end of the synced records
	grown    chan struct{} // closed soon after head moves
	filling  *Group
	writing  *Group // or nil
	trouble  error
	closed   bool
	cursors  map[string]*Cursor
	damaged  map[uint64]bool // by offset

	wake      chan struct{}
	committer committer
	stopped   sync.WaitGroup
}

// Open recovers the log in o.Dir, or makes one.
func Open(o Options) (*Log, error) {
	l := &Log{
		config: o.Config, fs: o.FS, dir: o.Dir, log: o.Log,
		grown: make(chan struct{}), wake: make(chan struct{}, 1),
		cursors: map[string]*Cursor{}, damaged: map[uint64]bool{},
	}
	l.committer.Log = l
	l.metrics = newMetrics(o.Registry, l)
	if err := l.recover(); err != nil {
		return nil, fmt.Errorf("cannot open the spool: %w", err)
	}
	l.filling = newGroup(l.head.Seq, nil)
	l.stopped.Go(l.committer.run)
	return l, nil
}

// Close commits what is waiting, and stops.
func (l *Log) Close() {
	l.mu.Lock()
	l.closed = true
	l.mu.Unlock()
	l.wakeCommitter()
	l.stopped.Wait()
}

// ID is random, and made with the log.
func (l *Log) ID() string { return l.id }

// end returns the end of the synced records, and a channel that is closed when it moves.
func (l *Log) end() (place, <-chan struct{}) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.head, l.grown
}

// Trouble says why appends are failing, or is nil. It clears by itself once the cause has gone.
func (l *Log) Trouble() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.trouble
}

// A Group is the records that one sync will cover.
type Group struct {
	first   uint64
	records []Record
	done    chan struct{}
	err     error
}

func newGroup(first uint64, spare []Record) *Group {
	return &Group{first: first, records: spare, done: make(chan struct{})}
}

// NextSeq is the Seq that the next added record will have. After a failed commit it goes back to
// the first record that failed, and those numbers are given out again.
func (g *Group) NextSeq() uint64 { return g.first + uint64(len(g.records)) }

// Add adds a record of 1 to MaxRecordSize bytes. Its Data is in use until Append returns.
func (g *Group) Add(r Record) {
	if len(r.Data) == 0 || len(r.Data) > MaxRecordSize {
		panic(fmt.Sprintf("spool: a record of %d bytes", len(r.Data)))
	}
	g.records = append(g.records, r)
}

// Append calls fill, alone among all appends, to add records. It returns nil once every record
// below the group's NextSeq is durable, whoever added it. After an error the records are not in the
// log, though they may be after a crash.
func (l *Log) Append(fill func(*Group)) error {
	g, err := l.join(fill)
	if g == nil {
		return err
	}
	l.wakeCommitter()
	<-g.done
	return g.err
}

// join returns the group to wait for, if there is one.
func (l *Log) join(fill func(*Group)) (*Group, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return nil, ErrClosed
	}
	if fill(l.filling); len(l.filling.records) == 0 {
		return l.writing, nil
	}
	return l.filling, nil
}

func (l *Log) wakeCommitter() {
	select {
	case l.wake <- struct{}{}:
	default:
	}
}
