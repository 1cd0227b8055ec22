// Package erase removes users' events from everywhere that Hotpath has put them.
//
// An erasure first puts the ids on the node's list, from when on nothing writes their events. It
// then finds the anonymousIds that the users have used, and saves those too. Only then does it
// delete, so a run that is killed has lost nothing that the next one needs.
package erase

import (
	"context"
	"errors"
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
	// DataDir has the list of erased ids, and the folders that follow.
	DataDir, SpoolDir, RejectedDir, SetAsideDir string
	Spool                                       spool.Config
	Sinks                                       []deliver.Config
	// Forms returns an id, and after it all that the privacy rules may have made of it.
	Forms        func(id string) []string
	Placeholders people.Placeholders
	// DryRun counts, and changes nothing.
	DryRun bool
	// Wait is how long to wait for each thing that is in the way, and Waiting is told what that is.
	Wait    time.Duration
	Waiting func(what string)
	Log     *slog.Logger
}

// A place holds events that can be deleted. After an error it is only closed.
type place interface {
	// discover reads the users' anonymousIds.
	discover(ctx context.Context, users []string, found *devices) error
	// remove deletes the events, or in a dry run counts them, and fills in the place's report.
	remove(ctx context.Context, ids IDs) error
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
	given   IDs
	lists   *lists
	devices *devices
	// applied is the node's last answer.
	applied Applied
	// searched is how far the spool has been read for devices.
	searched uint64
	targets  []*target
	receipt  Receipt
}

// Run erases the events of these ids. With an error, which means that it could not go on at all,
// there is no receipt.
func Run(ctx context.Context, o Options, ids IDs) (*Receipt, error) {
	if !o.DryRun {
		unlock, err := o.lock(ctx)
		if err != nil {
			return nil, err
		}
		defer unlock() //nolint:errcheck // The lock also ends with the process.
	}
	lists, err := o.openLists(ctx)
	if err != nil {
		return nil, err
	}
	defer lists.close()
	e := &erasure{Options: o, given: IDs{distinct(ids.Users), distinct(ids.Anonymous)}, lists: lists}
	e.devices = newDevices(e.given.Users, o.Forms)
	for _, user := range e.given.Users {
		known := lists.List().KnownOf(user)
		if saved := slices.Concat(known.Devices, known.Either); len(saved) > 0 {
			e.devices.add(user, saved...)
		}
	}

	err = e.run(ctx)
	for _, t := range e.targets {
		if err := t.close(); err != nil {
			t.report.fail(err)
		}
	}
	if ctx.Err() != nil {
		err = errors.New("interrupted")
	}
	if err != nil {
		return nil, err
	}
	e.reportCopies()
	return e.finishReceipt(), nil
}

// lock keeps two commands from rewriting one file, when each would bring back what the other removed.
func (o *Options) lock(ctx context.Context) (unlock func() error, err error) {
	unlock, err = disk.Lock(ctx, erased.Dir(o.DataDir), o.Wait, o.Log)
	if errors.Is(err, disk.ErrLocked) {
		return nil, errors.New("another `hotpath erase` is still running on this data folder")
	}
	return unlock, err
}

func (e *erasure) run(ctx context.Context) error {
	// The spool comes first, so that a sink's backlog of anonymous events is held back as well.
	if err := e.searchAndSave(ctx); err != nil {
		return err
	}
	e.openPlaces(ctx)
	users := e.allForms().Users
	if len(users) > 0 {
		known := e.countDevices()
		e.eachPlace(func(p place) error { return p.discover(ctx, users, e.devices) })
		if err := e.saveIfMoreThan(ctx, known); err != nil {
			return err
		}
	}

	ids := e.allForms()
	e.eachPlace(func(p place) error { return p.remove(ctx, ids) })
	e.reportSpool(ctx, ids)
	return nil
}

func (e *erasure) eachPlace(step func(place) error) {
	for _, t := range e.targets {
		if t.stopped {
			continue
		}
		if err := step(t.place); err != nil {
			t.stopped = true
			t.report.fail(err)
		}
	}
}

// searchAndSave finds the users' devices in the spool, and puts all ids on the list.
func (e *erasure) searchAndSave(ctx context.Context) error {
	if err := e.discoverInSpool(ctx); err != nil {
		return err
	}
	return e.save(ctx)
}

// saveIfMoreThan reads what came into the spool before the first save, and saves any new devices.
func (e *erasure) saveIfMoreThan(ctx context.Context, known int) error {
	if err := e.discoverInSpool(ctx); err != nil {
		return err
	}
	if e.countDevices() == known {
		return nil
	}
	return e.save(ctx)
}

func (e *erasure) discoverInSpool(ctx context.Context) error {
	users := e.allForms().Users
	if len(users) == 0 {
		return nil
	}
	found, err := e.searchSpool(ctx, Search{IDs: IDs{Users: users}, From: e.searched})
	e.searched = found.Next
	return err
}

// searchSpool reads to the spool's end, and adds up the answers.
func (e *erasure) searchSpool(ctx context.Context, search Search) (sum Found, err error) {
	for !sum.Done {
		found, err := e.Node.Search(ctx, search)
		if err != nil {
			return sum, err
		}
		e.devices.addAll(found.Devices)
		sum = Found{
			Events: sum.Events + found.Events, Latest: latest(sum.Latest, found.Latest), Next: found.Next, Done: found.Done,
			Damaged: sum.Damaged || found.Damaged,
		}
		search.From = found.Next
	}
	return sum, nil
}

// save puts the ids on the node's list, and waits until no sink can still write their events.
func (e *erasure) save(ctx context.Context) error {
	if e.DryRun {
		return nil
	}
	change := e.lists.List().NewChange(time.Now(), e.Forms)
	devices := e.devices.all()
	for _, user := range e.given.Users {
		change.EraseUser(user, erased.Known{Devices: devices[user]})
	}
	for _, id := range slices.Concat(e.given.Anonymous, e.deviceIDs()) {
		change.Erase(erased.Anonymous, id)
	}
	var err error
	e.applied, err = e.spread(ctx, e.lists, change.List())
	if err != nil {
		return err
	}
	return e.lists.settle(ctx, e.Waiting)
}

// allForms returns the ids and the devices found so far, each in all its forms.
func (e *erasure) allForms() (all IDs) {
	all.Users = slices.Sorted(maps.Keys(e.devices.owners))
	for _, id := range slices.Concat(e.given.Anonymous, e.deviceIDs()) {
		all.Anonymous = append(all.Anonymous, e.Forms(id)...)
	}
	all.Anonymous = distinct(all.Anonymous)
	return all
}

func (e *erasure) deviceIDs() []string {
	return slices.Concat(slices.Collect(maps.Values(e.devices.all()))...)
}

// countDistinctDevices counts once a device that one place has plain, and another as a hash.
func (e *erasure) countDistinctDevices() int {
	ids := e.deviceIDs()
	counted := setOf(ids)
	for _, id := range ids {
		for _, hashed := range e.Forms(id)[1:] {
			delete(counted, hashed)
		}
	}
	return len(counted)
}

// countDevices counts one that two users share for each of them.
func (e *erasure) countDevices() int { return len(e.deviceIDs()) }
