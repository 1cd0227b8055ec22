package deliver

import (
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	"hotpath/internal/events/erase/erased"
	"hotpath/internal/events/spool"
)

// saveEvery is how far a cursor may lag, and so about how much a crash repeats to a sink that is not
// Exact. A sync for every batch would slow small batches down.
const saveEvery = 250 * time.Millisecond

// errStartOver means that the sink has been replaced by an empty one, and the batch is to be read again.
var errStartOver = errors.New("the batch was dropped")

// A loop carries events from one cursor to one sink.
type loop struct {
	service  *Service
	feed     *feed
	cursor   *spool.Cursor
	log      *slog.Logger
	isReplay bool
	progress progress
	course   course
	skips    chan skipRequest

	// ctx ends at a halt, which leaves a flush in flight alone. stopped ends the flush too.
	ctx, stopped context.Context
	cancel       context.CancelFunc
	done         chan struct{}

	// Only the loop's goroutine changes the rest, and destination only under Service.mu.
	destination *destination
	format      string // that the settings ask for
	reader      *spool.Reader
	mark        spool.Mark // ahead of the cursor's, between saves
	note        note       // in mark
	saved       time.Time
	// unsent, unless it is nil, has the records of the promised batch that have not gone through.
	unsent map[uint64]bool
	// gapsBelow keeps a gap from being counted again when its batch is read again.
	gapsBelow spool.Position
	// erased is the list that the batch in hand was read under. Others watch it.
	erased atomic.Pointer[erased.List]
	// checkedFrom and checkedAfter are the spool's head and the time when the loop took that list up.
	checkedFrom  spool.Position
	checkedAfter int64
	// edited holds the last line that the sink's privacy rules changed.
	edited []byte
	// retired is set once the cursor has been deleted.
	retired bool
	retrying
}

func (s *Service) newLoop(f *feed, d *destination, cursor *spool.Cursor, c course) *loop {
	mark := cursor.Mark()
	if c.end != nil { // A spool that has lost its last records may never get that far.
		head, _ := s.spool.Head()
		c.end = new(earlier(*c.end, head))
	}
	l := &loop{
		service: s, feed: f, cursor: cursor, log: s.log.With("sink", f.name()), course: c,
		skips: make(chan skipRequest), done: make(chan struct{}),
		destination: d, format: d.format(), reader: s.spool.NewReader(mark.At), mark: mark, note: readNote(mark),
	}
	var stop, halt context.CancelFunc
	l.stopped, stop = context.WithCancel(s.aborted)
	l.ctx, halt = context.WithCancel(s.halting)
	l.cancel = func() {
		halt()
		stop()
	}
	l.progress.advance(later(mark.At, spool.Position{Seq: l.note.Batch.SentBelow}))
	return l
}

func (l *loop) cursorName() string {
	if l.isReplay {
		return replayCursorName(l.feed.name())
	}
	return cursorName(l.feed.name())
}

func (l *loop) start() {
	l.service.running.Go(func() {
		defer close(l.done)
		defer l.close()
		l.run()
	})
}

// stop ends the loop wherever it is, and waits for that until ctx ends.
func (l *loop) stop(ctx context.Context) error {
	l.cancel()
	select {
	case <-l.done:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (l *loop) close() {
	l.cancel()
	l.reader.Close()
	l.destination.close()
	l.service.mu.Lock()
	unused := l.course.successors
	l.course.successors = nil
	l.service.mu.Unlock()
	for _, next := range unused {
		next.close()
	}
}

// run delivers until it is stopped, or until nothing is left and nothing more will come.
func (l *loop) run() {
	for {
		finished, err := l.step()
		if errors.Is(err, errStartOver) {
			l.reader.MoveTo(l.mark.At)
			continue
		}
		if err != nil {
			break
		}
		if !finished {
			continue
		}
		if l.retry(l.retire) != nil {
			break
		}
		if l.retired {
			return
		}
		if l.service.finishing.Err() != nil {
			break
		}
	}
	if err := l.save(); err != nil {
		l.log.Warn("cannot save the sink's cursor; the next start will send its last events again", "error", err)
	}
}

// step delivers one batch.
func (l *loop) step() (finished bool, err error) {
	l.adoptErasures()
	l.handOver(false)
	if err := l.retry(l.limitBacklog); err != nil {
		return false, err
	}
	if err := l.retry(l.matchFormat); err != nil {
		return false, err
	}
	var b batch
	err = l.retry(func() (err error) {
		finished, err = l.collect(&b)
		return err
	})
	if err != nil {
		return false, err
	}
	mustSave := l.hasPromise() || b.pending > 0 && l.destination.policy.Exact
	if b.pending > 0 {
		if err := l.deliver(&b); err != nil {
			return false, err
		}
		l.succeeded()
	}
	l.moveTo(l.reader.Position())
	if l.isPastFailure() {
		l.succeeded()
	}
	if mustSave || time.Since(l.saved) >= saveEvery {
		err = l.retry(l.save)
	}
	return finished, err
}

// moveTo records that nothing before p is left to do.
func (l *loop) moveTo(p spool.Position) {
	l.mark.At = p
	l.unsent = nil
	l.setPromise(promise{})
	l.progress.advance(p)
	l.progress.update(func(s *progressState) { s.oldest = time.Time{} })
}

func (l *loop) save() error {
	if l.mark == l.cursor.Mark() {
		return nil
	}
	l.saved = time.Now()
	err := l.cursor.Save(l.mark)
	if err != nil {
		return err
	}
	l.copyMarkToList()
	return nil
}
