package deliver

import (
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	"hotpath/internal/events/deliver/batch"
	"hotpath/internal/events/deliver/ledger"
	"hotpath/internal/events/spool"
	"hotpath/internal/events/step"
	"hotpath/internal/events/step/filter"
	"hotpath/internal/events/step/privacy"
	"hotpath/internal/events/step/steps"
)

// ackLinger caps the Linger of a sink that requests are waiting for.
const ackLinger = 250 * time.Millisecond

// errStartOver means that the sender has been replaced by an empty one, and the batch is to be read again.
var errStartOver = errors.New("the batch was dropped")

// A worker carries events from one cursor to one sink, a batch at a time. The ledger says where it
// is, the schedule how far it may go, the batcher reads, and the destination's sender sends.
type worker struct {
	service  *Service
	pipeline *pipeline
	log      *slog.Logger
	ledger   *ledger.Ledger
	batcher  *batch.Batcher
	schedule *schedule
	trouble  *trouble
	survey   *survey
	skips    chan skipRequest

	// ctx ends at a halt, which leaves a request in flight alone. stopped ends the request too.
	ctx, stopped context.Context
	cancel       context.CancelFunc
	done         chan struct{}

	// erasure, steps and rules are what the batch in hand is read under. Others watch the erasure.
	erasure atomic.Pointer[step.Erasure]
	steps   steps.List
	rules   *privacy.Rules
	// oldest is the receivedAt of that batch's first event in Unix milliseconds, or 0.
	oldest atomic.Int64
	// storedAfter is a time at which the spool had none of the records that are left, or zero. A batch's
	// wait counts from no earlier, since an input's events may have been received long before.
	storedAfter time.Time
}

// newWorker delivers up to end, if that is set.
func (s *Service) newWorker(p *pipeline, d *destination, account *ledger.Ledger, filters filter.History, end *spool.Position) *worker {
	w := &worker{
		service: s, pipeline: p, log: s.log.With("sink", p.name()), ledger: account,
		schedule: s.newSchedule(d, filters, end), skips: make(chan skipRequest), done: make(chan struct{}),
	}
	if w.isReplay() {
		w.log = w.log.With("replay", true)
	}
	var stop, halt context.CancelFunc
	w.stopped, stop = context.WithCancel(s.aborted)
	w.ctx, halt = context.WithCancel(s.halting)
	w.cancel = func() {
		halt()
		stop()
	}
	w.trouble = &trouble{log: w.log, counters: p.counters, ctx: w.ctx, givingUp: s.givingUp}
	w.batcher = batch.NewBatcher(s.spool, account, w.trouble.lose)
	w.survey = &survey{worker: w, asks: make(chan chan struct{})}
	w.erasure.Store(new(step.Erasure))
	return w
}

func (w *worker) isReplay() bool { return w.ledger.Replay().Run != "" }

func (w *worker) start() {
	w.service.running.Go(w.survey.run)
	w.service.running.Go(func() {
		defer close(w.done)
		defer w.schedule.close()
		defer w.batcher.Close()
		defer w.cancel()
		w.awaitFirstLooks()
		w.run()
	})
}

// stop ends the worker wherever it is, and waits for that until ctx ends.
func (w *worker) stop(ctx context.Context) error {
	w.cancel()
	select {
	case <-w.done:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// run delivers until it is stopped, or until nothing is left and nothing more will come.
func (w *worker) run() {
	for {
		finished, err := w.deliverBatch()
		if errors.Is(err, errStartOver) {
			w.batcher.MoveTo(w.ledger.At())
			continue
		}
		if err != nil {
			break
		}
		if !finished {
			continue
		}
		var retired bool
		err = w.trouble.retry(func() (err error) {
			retired, err = w.service.retire(w)
			return err
		})
		if retired {
			return
		}
		if err != nil || w.service.finishing.Err() != nil {
			break
		}
	}
	if err := w.save(); err != nil {
		w.log.Warn("cannot save the sink's cursor; the next start will send its last events again", "error", err)
	}
}

func (w *worker) deliverBatch() (finished bool, err error) {
	w.handOver(false)
	w.adoptRules()
	if err := w.trouble.retry(backlogLimit{w}.enforce); err != nil {
		return false, err
	}
	if err := w.trouble.retry(w.matchFormat); err != nil {
		return false, err
	}
	b := new(shipment{worker: w, to: w.schedule.current()})
	err = w.trouble.retry(func() (err error) {
		finished, err = b.collect()
		return err
	})
	if err != nil {
		return false, err
	}
	_, _, mustSave := w.ledger.Promised()
	if b.to.Pending() > 0 {
		mustSave = mustSave || b.to.Policy().Exact
		if err := b.deliver(); err != nil {
			return false, err
		}
		w.trouble.end()
	}
	// Only now is the batch sure not to be read again. A replay's events were counted the first time.
	if !w.isReplay() {
		w.pipeline.counters.withheld.add(b.batch.Withheld)
	}
	w.moveTo(w.batcher.Position())
	if b.caughtUp.After(w.storedAfter) {
		w.storedAfter = b.caughtUp
	}
	if w.trouble.isOnlyLocal() {
		w.trouble.end()
	}
	if mustSave || w.ledger.IsSaveDue() {
		err = w.trouble.retry(w.save)
	}
	return finished, err
}

// handOver moves on to changed settings that are due, or with early to the latest. It reports whether it did.
func (w *worker) handOver(early bool) bool {
	if !w.schedule.handOver(w.ledger.At(), early) {
		return false
	}
	w.trouble.excuse()
	if !w.isReplay() {
		w.pipeline.beginProbation(w.schedule.current().settings)
	}
	w.log.Info("the sink's new settings have taken over")
	return true
}

// adoptRules takes up the latest privacy rules and list of erased ids. The sender must be empty.
func (w *worker) adoptRules() {
	d := w.schedule.current()
	w.rules = d.rules.Load()
	w.steps = *d.steps.Load() // second, since a reload stores them first
	if !w.missesErasure() {
		return
	}
	list := w.service.erased.List()
	head, _ := w.service.spool.Head()
	if w.trouble.blocked != nil { // That event may be gone now.
		w.trouble.unblock()
	}
	w.erasure.Store(&step.Erasure{List: list, CheckedFrom: head.Seq, CheckedAfter: time.Now().UnixMilli()})
}

// missesErasure reports whether ids have been erased since the batch was begun. Any goroutine may ask.
func (w *worker) missesErasure() bool { return w.erasure.Load().List != w.service.erased.List() }

// chain is for the records from a position on.
func (w *worker) chain(filters filter.History, from spool.Position) step.Chain {
	return sinkChain(w.choice(filters, from), *w.erasure.Load(), w.steps, w.rules)
}

// choice is the start of that chain, which chooses the events. Any goroutine may ask.
func (w *worker) choice(filters filter.History, from spool.Position) step.Chain {
	choice := step.Join(byBlocking(filters), filters.Chain(from.Seq, w.schedule.current().settings.recipient()))
	if replay := w.ledger.Replay(); w.isReplay() {
		choice = step.Join(step.Of(filter.Period{Since: replay.Since, Until: replay.Until}), choice)
	}
	return choice
}

// matchFormat sees to it that a promised batch is written in the format in which it was begun, and
// any other in that of the settings.
func (w *worker) matchFormat() error {
	d := w.schedule.current()
	wanted := formatOf(d.settings.BackEnd)
	if promise, _, ok := w.ledger.Promised(); ok {
		wanted = promise.Format
	}
	if d.format == wanted {
		return nil
	}
	return d.reopen(wanted)
}

// moveTo records that nothing before p is left to do.
func (w *worker) moveTo(p spool.Position) {
	w.ledger.MoveTo(p)
	w.oldest.Store(0)
}

func (w *worker) save() error {
	if w.ledger.IsSaved() {
		return nil
	}
	if err := w.ledger.Save(); err != nil {
		return err
	}
	if w.isReplay() || !w.schedule.current().settings.BackEnd.Traits().Archive {
		return nil
	}
	// Failing to copy must not hold up an archive that is emptying a full disk, and only matters if
	// the cursor is lost as well.
	if err := w.service.list.CopyMark(w.pipeline.name(), w.ledger.Saved()); err != nil {
		w.log.Debug("the archive's place is in its cursor only", "error", err)
	}
	return nil
}
