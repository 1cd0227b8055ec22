package erase

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"hotpath/internal/events/deliver"
	"hotpath/internal/events/sink/archive"
	"hotpath/internal/events/sink/archive/rewrite"
	"hotpath/internal/events/step/privacy"
	"hotpath/internal/platform/config"
)

func (e *erasure) newReport(kind, name, location string) *Report {
	report := &Report{Kind: kind, Name: name, Location: location, Status: Clean}
	if e.DryRun {
		report.Status = Counted
	}
	e.receipt.Places = append(e.receipt.Places, report)
	return report
}

func (e *erasure) add(p place, report *Report) {
	e.targets = append(e.targets, &target{place: p, report: report})
}

func (e *erasure) openPlaces(ctx context.Context) {
	// Import takes its leases in this order too, or the two could wait for each other.
	sinks := slices.SortedStableFunc(slices.Values(e.Sinks), func(a, b deliver.Config) int { return cmp.Compare(a.URL, b.URL) })
	archives := map[string]bool{}
	for i := range sinks {
		sink := &sinks[i]
		if archives[archiveAddress(sink)] || e.skips(sink.Name) {
			continue // Its files are another sink's too, whose report covers them.
		}
		report := e.newReport("sink", sink.Name, sink.URL.String())
		files, err := rewrite.Open(ctx, sink)
		if errors.Is(err, rewrite.ErrNotAnArchive) {
			err = e.openSink(ctx, sink, report)
		} else if err == nil {
			archives[archiveAddress(sink)] = true
			err = e.openArchive(ctx, sink, files, report)
		}
		if err != nil {
			report.fail(err)
		}
	}

	report := e.newReport("rejected", "", e.RejectedDir)
	e.add(&rejectedFolder{erasure: e, report: report}, report)
	report = e.newReport("set-aside", "", e.SetAsideDir)
	e.add(&setAsideFolder{dir: e.SetAsideDir, dryRun: e.DryRun, report: report}, report)
}

func archiveAddress(sink *deliver.Config) string {
	place, _ := archive.PlaceOf(sink.BackEnd, sink.URL)
	return strings.TrimRight(string(sink.URL), "/") + " " + string(place.AWS.Endpoint)
}

func (e *erasure) reportSpool(ctx context.Context, s *Selection) {
	report := e.newReport("spool", "", e.SpoolDir)
	if !e.DryRun {
		report.Status = Hidden
	}
	var last time.Time
	var isDamaged bool
	err := searchSpool(ctx, e.Node, Search{Selection: *s}, func(found *Found) {
		report.Events += found.Events
		last, isDamaged = latest(last, found.Latest), isDamaged || found.Damaged
		e.ahead.add(found.Ahead...)
	})
	if err != nil {
		report.fail(err)
	}
	if report.Events > 0 {
		if e.HasInputs {
			last = latest(last, time.Now().UTC())
		}
		report.GoneBy = e.Spool.GoneBy(last).Truncate(time.Minute).Add(time.Minute)
		report.cannotReach("their bytes, which nothing reads again; retention removes them by %s, or once the server has run and every sink has caught up after that",
			report.GoneBy.Format(time.RFC3339))
	}
	if isAbsent(e.SpoolDir) {
		report.cannotReach("no server has used this data folder, so one that runs on another has not been told")
	}

	dir := filepath.Join(e.SpoolDir, "damaged")
	report = e.newReport("spool/damaged", "", dir)
	copies, err := listIfThere(dir)
	if err != nil {
		report.fail(err)
	} else if len(copies) > 0 {
		report.Status = Unreachable
		report.cannotReach("its copies of damaged records cannot be searched; delete them")
	} else if isDamaged {
		report.Status = Unreachable
		report.cannotReach("the spool has damaged records, which cannot be searched; a server that meets them copies them here, so delete any copies")
	}
}

func isAbsent(path string) bool {
	_, err := os.Stat(path)
	return errors.Is(err, fs.ErrNotExist)
}

func listIfThere(dir string) (names []string, err error) {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names, err
}

// reportOf adds a report for a sink that has none.
func (e *erasure) reportOf(sink string) *Report {
	i := slices.IndexFunc(e.receipt.Places, func(report *Report) bool { return strings.EqualFold(report.Name, sink) })
	if i < 0 {
		return e.newReport("sink", sink, e.applied.Locations[sink])
	}
	return e.receipt.Places[i]
}

// reportCopies fails each sink whose writers may not have learnt of the erasure.
func (e *erasure) reportCopies() {
	for _, c := range e.lists.copies {
		if c.err != nil {
			e.reportOf(c.sink).fail(c.err)
		}
	}
}

// compareSinks fails each of the node's sinks that the command's settings do not lead to, as after an
// edit without a reload, or with another environment.
func (e *erasure) compareSinks() {
	for _, name := range e.applied.Sinks {
		i := slices.IndexFunc(e.Sinks, func(sink deliver.Config) bool { return strings.EqualFold(sink.Name, name) })
		location := e.applied.Locations[name]
		switch {
		case i < 0:
			e.reportOf(name).fail(errors.New("the node has this sink, and these settings do not; put it back into them, or remove it with a reload or `hotpath forget`"))
		case location != "" && !isSameLocation(config.URL(location), e.Sinks[i].URL):
			e.reportOf(name).fail(fmt.Errorf("the server writes it to %s, which was not searched; use the server's settings", location))
		}
	}
}

// isSameLocation takes the server's URL without its secrets. Two paths may lead to one folder.
func isSameLocation(servers, ours config.URL) bool {
	if string(servers) == ours.String() {
		return true
	}
	if servers.Scheme() != "file" || ours.Scheme() != "file" {
		return false
	}
	first, firstErr := os.Stat(servers.FilePath())
	second, secondErr := os.Stat(ours.FilePath())
	return firstErr == nil && secondErr == nil && os.SameFile(first, second)
}

// reportHashes is for a place in which some userIds are hashes. Without their key, it cannot tell whose.
func (e *erasure) reportHashes(report *Report) {
	hasKey := len(e.Forms("")) > 1
	switch {
	case len(e.given.Users) == 0:
	case hasKey:
		report.cannotReach("events whose ids were hashed under an earlier hash_key, if there was one")
	case !slices.ContainsFunc(e.given.Users, func(id string) bool { return privacy.LooksHashed([]byte(id)) }):
		report.fail(errors.New("some of its userIds look hashed, and these settings have no hash_key; put the old one back as ingest.privacy.hash_key, or any if there was none"))
	}
}

// reportSubjects fails each place that keeps the events of an earlier userId.
func (e *erasure) reportSubjects(s *subjects, seenAt map[string][]*Report) {
	r := &e.receipt
	r.SharedDevices = len(s.devicesWith(soFar))
	r.Devices = r.SharedDevices + len(s.devicesWith(forGood))
	r.EarlierIDs = len(s.users) - len(e.given.Users)
	for _, user := range e.given.Users {
		if seenAt[user] == nil {
			r.NotFound = append(r.NotFound, user)
		}
	}
	r.Spared = slices.Sorted(maps.Keys(s.spared))
	r.UsersNotFound, r.EarlierIDsLeft = len(r.NotFound), len(r.Spared)
	for _, user := range r.Spared {
		for _, report := range seenAt[user] {
			if report != nil {
				report.fail(errors.New("it keeps the events of an earlier userId, which only --aliases erases"))
			}
		}
	}
}

// reportNode fails the sinks of which the node's last answer raises a doubt.
func (e *erasure) reportNode() {
	e.compareSinks()
	for _, name := range e.applied.Busy {
		e.reportOf(name).fail(fmt.Errorf("after %v it was still writing a batch from before the erasure", e.Wait))
	}
}

func (e *erasure) finishReceipt() *Receipt {
	r := &e.receipt
	r.Version, r.Time, r.DryRun = 1, time.Now().UTC().Truncate(time.Second), e.DryRun
	r.Users, r.AnonymousIDs = len(e.given.Users), len(e.given.Anonymous)
	r.Complete = r.EarlierIDsLeft == 0 && !slices.ContainsFunc(r.Places, func(report *Report) bool { return report.Status == Failed })
	return r
}
