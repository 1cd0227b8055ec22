// Package spool is a durable log with group commit and any number of readers, each of which may
// keep a durable cursor. Records are compressed once, in blocks, before they are written. Readers
// see only what has been synced, and are told of any record that they cannot be given.
package spool

import (
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"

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

// A Log is an open spool. If its disk hangs, its calls fail with [disk.ErrHung].
type Log struct {
	config  atomic.Pointer[Config]
	fs      disk.FS
	dir     string
	id      string
	log     *slog.Logger
	metrics metrics
	shared  sharedBlocks
	// isReadOnly is set for a log that has no committer, and whose readers write nothing.
	isReadOnly bool

	mu       sync.Mutex
	segments []*segment
	head     location      // the end of the synced records
	grown    chan struct{} // closed soon after head moves
	filling  *Group
	writing  *Group // or nil
	trouble  error
	closed   bool
	cursors  map[string]*Cursor
	losses   []Gap // in the order that they were found

	wake    chan struct{}
	stopped sync.WaitGroup
}

// Open recovers the log in o.Dir, or makes one.
func Open(o Options) (*Log, error) {
	l := &Log{
		fs: disk.WithTimeout(o.FS, disk.Patience), dir: o.Dir, log: o.Log,
		grown: make(chan struct{}), wake: make(chan struct{}, 1), cursors: map[string]*Cursor{},
	}
	l.SetConfig(o.Config)
	l.metrics = newMetrics(o.Registry, l)
	if err := l.recover(); err != nil {
		return nil, fmt.Errorf("cannot open the spool: %w", err)
	}
	l.filling = l.newGroup(l.head.seq)
	c := &committer{Log: l}
	_ = c.lowOnDisk() // for the metric; the first commit looks again
	l.stopped.Go(c.run)
	return l, nil
}

// SetConfig changes the limits. They hold from the next commit on, and for retention within a second.
func (l *Log) SetConfig(c Config) { l.config.Store(&c) }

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

// Head returns the end of the synced records, and a channel that is closed when it moves.
func (l *Log) Head() (Position, <-chan struct{}) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.head.position(), l.grown
}

// Trouble says why appends are failing, or is nil. It clears by itself once the cause has gone.
func (l *Log) Trouble() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.trouble
}

func (l *Log) wakeCommitter() {
	select {
	case l.wake <- struct{}{}:
	default:
	}
}
