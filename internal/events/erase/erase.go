// Package erase removes users' events from everywhere that Hotpath has put them.
//
// An erasure first puts the ids on the list, at the nodes and in the sinks, from when on nothing writes
// their events. It then finds the users' devices and earlier ids, and saves those too. Only then does it
// delete, so a run that is killed has lost nothing that the next one needs.
package erase

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"time"

	"hotpath/internal/events/deliver"
	"hotpath/internal/events/erase/erased"
	"hotpath/internal/events/people"
	"hotpath/internal/events/spool"
	"hotpath/internal/platform/disk"
)

// Options say where to erase.
type Options struct {
	Node Node
	// Peers are erased from too. Name is this node's among them, and "" for a node by itself.
	Peers []Peer
	Name  string
	// DataDir has the list of erased ids, and the folders that follow.
	DataDir, SpoolDir, RejectedDir, SetAsideDir string
	Spool                                       spool.Config
	Sinks                                       []deliver.Config
	// HasInputs says that an event may have reached the spool long after its receivedAt.
	HasInputs bool
	// Forms returns an id, and after it all that the privacy rules may have made of it.
	// IntakeForms does so for the rules before the spool.
	Forms, IntakeForms func(id string) []string
	// SentAs returns those forms of a userId that a sink is sent. No other may be named to its destination.
	SentAs func(sink *deliver.Config, user string) []string
	// Placeholders are never followed, in any form.
	Placeholders people.Placeholders
	// Aliases erases the users' earlier userIds too.
	Aliases bool
	// DryRun counts, and changes nothing.
	DryRun bool
	// Wait is how long to wait for each thing that is in the way, and Waiting is told what that is,
	// from any goroutine.
	Wait    time.Duration
	Waiting func(what string)
	Log     *slog.Logger

	// skip and onlyReads are for a [Task]. The latter takes no lock and no lease.
	skip      []string
	onlyReads bool
}

// A place holds events that can be deleted. After an error it is only closed.
type place interface {
	// sightings is that of [people.Source].
	sightings(ctx context.Context, ids IDSet, visit func(people.Sighting)) error
	// remove deletes the events, or in a dry run counts them, and fills in the place's report.
	remove(ctx context.Context, s *Selection) error
	close() error
}

// A target is a place with its report.
type target struct {
	place
	report *Report
	// stopped is set by an error of the place as a whole.
	stopped bool
}

type erasure struct {
	Options
	// given are in order.
	given IDs
	lists *lists
	// applied is the node's last answer.
	applied Applied
	// users are the given ones and, with Aliases, their earlier userIds.
	users   []string
	targets []*target
	ahead   stamps
	receipt Receipt
	// unlock is nil while the lock is not held.
	unlock func() error
}

// Run erases the events of these ids. With an error, which means that it could not go on at all,
// there is no receipt.
func Run(ctx context.Context, o Options, ids IDs) (*Receipt, error) {
	for _, id := range slices.Concat(ids.Users, ids.Anonymous) {
		if o.Placeholders.Has(id) {
			return nil, fmt.Errorf("%.100q is a placeholder, which many people share; leave it out, or see ingest.placeholder_ids", id)
		}
	}
	e, err := o.begin(ctx, ids)
	if err != nil {
		return nil, err
	}
	defer e.end()
	atPeers, err := e.run(ctx)
	if ctx.Err() != nil {
		err = errors.New("interrupted")
	}
	if err != nil {
		return nil, err
	}
	e.reportCopies()
	e.reportNode()
	e.reportPeers(atPeers)
	return e.finishReceipt(), nil
}

// begin is followed by end, unless it fails.
func (o *Options) begin(ctx context.Context, ids IDs) (e *erasure, err error) {
	e = &erasure{Options: *o, given: IDs{people.Distinct(ids.Users), people.Distinct(ids.Anonymous)}}
	if !o.DryRun && !o.onlyReads {
		if e.unlock, err = o.lock(ctx); err != nil {
			return nil, err
		}
	}
	if e.lists, err = o.openLists(ctx); err != nil {
		e.leave()
		return nil, err
	}
	return e, nil
}

// enter changes the list, and opens the places once nothing can add to them what it hides.
func (e *erasure) enter(ctx context.Context, edit func(*erased.Change)) error {
	if err := e.save(ctx, time.Now(), edit); err != nil {
		return err
	}
	e.openPlaces(ctx)
	return e.lists.settle(ctx, e.Waiting)
}

// leave closes the places and gives up the lock. It may be repeated.
func (e *erasure) leave() {
	for _, t := range e.targets {
		if err := t.close(); err != nil {
			t.report.fail(err)
		}
	}
	if e.unlock != nil {
		_ = e.unlock() // The lock also ends with the process.
	}
	e.targets, e.unlock = nil, nil
}

func (e *erasure) end() {
	e.leave()
	e.lists.close()
}

// lock keeps two commands from rewriting one file, when each would bring back what the other removed.
func (o *Options) lock(ctx context.Context) (unlock func() error, err error) {
	unlock, err = disk.Lock(ctx, erased.Dir(o.DataDir), o.Wait, o.Log)
	if errors.Is(err, disk.ErrLocked) {
		return nil, errors.New("another `hotpath erase` is still running on this data folder")
	}
	return unlock, err
}

// run returns the reports of the peers' places.
func (e *erasure) run(ctx context.Context) (atPeers []*Report, err error) {
	if err := e.enter(ctx, e.addGiven); err != nil {
		return nil, err
	}
	finder := newFinder(e)
	subjects, err := finder.findSubjects(ctx)
	if err != nil {
		return nil, err
	}
	if subjects.isNews(e.given) {
		if err := cmp.Or(e.save(ctx, subjects.found, subjects.addTo), e.lists.settle(ctx, e.Waiting)); err != nil {
			return nil, err
		}
	}

	e.users = slices.Sorted(maps.Keys(subjects.users))
	chosen := subjects.choose(e.given.Anonymous)
	e.clear(ctx, chosen)
	e.leave()
	atPeers = e.clearPeers(ctx, chosen)
	e.reportSubjects(&subjects, finder.seenAt)
	if len(e.ahead.all) == 0 {
		return atPeers, nil
	}
	return atPeers, e.save(ctx, time.Now(), finder.addAhead)
}

func (e *erasure) clear(ctx context.Context, c chosen) {
	selection := c.selection(&e.Options)
	e.eachPlace(func(t *target) error { return t.remove(ctx, selection) })
	e.reportSpool(ctx, selection)
}

func (e *erasure) eachPlace(step func(*target) error) {
	for _, t := range e.targets {
		if t.stopped {
			continue
		}
		if err := step(t); err != nil {
			t.stopped = true
			t.report.fail(err)
		}
	}
}

// save changes the list everywhere, and waits until none of the node's sinks can still write what it hides.
func (e *erasure) save(ctx context.Context, now time.Time, edit func(*erased.Change)) (err error) {
	change := e.lists.List().NewChange(now, e.Forms)
	edit(change)
	if e.DryRun {
		return e.lists.Merge(change.List())
	}
	e.applied, err = e.spread(ctx, e.lists, change.List())
	return err
}

func (e *erasure) addGiven(change *erased.Change) {
	for _, user := range e.given.Users {
		change.Erase(erased.User, user)
	}
	for _, id := range e.given.Anonymous {
		change.Erase(erased.Anonymous, id)
	}
}
