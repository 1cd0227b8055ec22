package rejected

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"hotpath/internal/events/erase/erased"
	"hotpath/internal/events/event"
	"hotpath/internal/platform/route"
)

const (
	// The latest rejections also stay in memory, cut short, for `hotpath tail` and the console.
	maxLatest, maxLatestBody = 1000, 2 << 10
	// maxLabel limits a name or an id that is kept beside the cut body.
	maxLabel = 1 << 10
	// restoreBytes is how much of the files is read at the start.
	restoreBytes = 32 << 20
)

// A Brief is what stays in memory of a rejection.
type Brief struct {
	// Record has no envelope, and only the start of a long body, whose size is then CutFrom.
	Record  Record
	CutFrom int
	// Seq counts from 1, among the rejections that this process knows.
	Seq    int
	labels labels
	// An erasure goes by sender if that has a User, and otherwise by whole, which is nil for a long one.
	sender event.IDs
	whole  *Rejection
}

// labels are the members that a filter goes by, read from the whole body.
type labels struct {
	Type        string `json:"type"`
	Event       string `json:"event"`
	Name        string `json:"name"`
	UserID      string `json:"userId"`
	AnonymousID string `json:"anonymousId"`
}

// briefOf copies what it keeps, since r's bytes may be a request's.
func briefOf(r *Rejection) Brief {
	get := func(key string) string {
		label := gjson.GetBytes(r.Body, key).String()
		return strings.Clone(label[:min(len(label), maxLabel)])
	}
	b := Brief{Record: r.record(), labels: labels{get("type"), get("event"), get("name"), get("userId"), get("anonymousId")}}
	end := len(r.Body)
	if end > maxLatestBody {
		b.CutFrom, end = end, maxLatestBody
		for end > maxLatestBody-utf8.UTFMax && !utf8.RuneStart(r.Body[end]) {
			end--
		}
	}
	b.Record.Body = string(r.Body[:end])

	ids, isEvent := erased.SenderOf(r.Body)
	switch {
	case isEvent && max(len(ids.User), len(ids.Previous)) <= maxLabel:
		b.sender = event.IDs{User: bytes.Clone(ids.User), Previous: bytes.Clone(ids.Previous)}
	case max(len(r.Body), len(r.Envelope)) <= maxLatestBody:
		b.whole = new(*r)
		b.whole.Body, b.whole.Envelope = bytes.Clone(r.Body), bytes.Clone(r.Envelope)
	}
	return b
}

// Name is that of the event, page or screen, as far as it could be read.
func (b *Brief) Name() string { return cmp.Or(b.labels.Event, b.labels.Name) }

// User is the userId or else the anonymousId, as far as it could be read.
func (b *Brief) User() string { return cmp.Or(b.labels.UserID, b.labels.AnonymousID) }

// Matches reports whether the event would have passed the filter.
func (b *Brief) Matches(filter *event.Filter) bool {
	return filter.MatchesRejected(route.Marshal(b.labels), b.Record.SourceName, b.Record.Type)
}

// Since returns those of the latest that came after the first seen, how many there have been in
// all, and a channel that is closed on the next.
func (l *Log) Since(seen int) (_ []Brief, total int, grown <-chan struct{}) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.latest.after(seen), l.total, l.grown
}

// SourcesCutShort names those that have had more rejections than memory keeps.
func (l *Log) SourcesCutShort() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Sorted(maps.Keys(l.latest.isCut))
}

// remember is called with the lock held.
func (l *Log) remember(b Brief) {
	l.total++
	b.Seq = l.total
	l.latest.add(b, maxLatest)
}

// screenLatest also forgets those of which too little was kept to tell. It is called with the lock held.
func (l *Log) screenLatest() {
	list := l.erased.List()
	kept := newLatest()
	kept.isCut = l.latest.isCut
	for _, b := range l.latest.after(0) {
		switch {
		case len(b.sender.User) > 0 && !list.HidesIDs(b.sender, b.Record.ReceivedAt.UnixMilli()):
			kept.add(b, maxLatest)
		case b.whole != nil && b.whole.screen(list):
			screened := briefOf(b.whole)
			screened.Seq = b.Seq
			kept.add(screened, maxLatest)
		}
	}
	l.latest = kept
}

// restore reads each source's latest rejections from the end of its files, before the log is in use.
func (l *Log) restore() {
	files, _ := l.files.bySource() // There is no folder before the first line.
	var all []Brief
	for _, names := range files {
		all = append(all, l.readLatest(names, restoreBytes/int64(len(files)))...)
	}
	slices.SortStableFunc(all, func(a, b Brief) int { return a.Record.ReceivedAt.Compare(b.Record.ReceivedAt) })
	for _, b := range all {
		l.remember(b)
	}
}

// readLatest has the oldest first. The files may still have erased users' events, if an erasure was interrupted.
func (l *Log) readLatest(names []string, limit int64) (found []Brief) {
	var read int64
	for text := range l.files.backward(names, limit) {
		read += int64(len(text))
		r, err := Parse(text) // A crash or the limit on reading may have cut the line.
		if err != nil || !r.screen(l.erased.List()) {
			continue
		}
		// These would keep the whole line in memory.
		r.SourceName, r.Reason, r.Type = strings.Clone(r.SourceName), strings.Clone(r.Reason), strings.Clone(r.Type)
		found = append(found, briefOf(&r))
		if len(found) > maxLatest { // The one too many is dropped, which marks its source as cut short.
			break
		}
	}
	if read == limit && len(found) > 0 {
		l.latest.isCut[found[0].Record.SourceName] = true
	}
	slices.Reverse(found)
	return found
}
