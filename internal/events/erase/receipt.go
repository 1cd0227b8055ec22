package erase

import (
	"fmt"
	"slices"
	"time"
)

// A Receipt says what an erasure did at each place. It has no id, so that it can be kept.
type Receipt struct {
	Version int       `json:"version"`
	Time    time.Time `json:"time"`
	DryRun  bool      `json:"dry_run"`
	// Users and AnonymousIDs count the ids that were given, and Devices the anonymousIds that the users have used.
	Users        int `json:"users"`
	AnonymousIDs int `json:"anonymous_ids"`
	Devices      int `json:"devices"`
	// SharedDevices counts those of them that others use too, whose later events are stored.
	SharedDevices int `json:"shared_devices"`
	// EarlierIDs counts the users' earlier userIds that were erased too, and EarlierIDsLeft those that
	// were not. Spared names the latter, and is no part of the receipt.
	EarlierIDs     int      `json:"earlier_ids"`
	EarlierIDsLeft int      `json:"earlier_ids_left"`
	Spared         []string `json:"-"`
	// UsersNotFound counts the users of whom no place that was searched had an event. NotFound names
	// them for whoever runs the command, and is no part of the receipt.
	UsersNotFound int      `json:"users_not_found"`
	NotFound      []string `json:"-"`
	// Nodes names those that were to be covered, where there are peers.
	Nodes []string `json:"nodes,omitempty"`
	// Complete says that no place has failed, and no earlier userId is left.
	Complete bool      `json:"complete"`
	Places   []*Report `json:"places"`
}

// A Status is what became of one place.
type Status string

// The statuses.
const (
	// Clean places hold none of the events, but for what their NotReached names.
	Clean Status = "clean"
	// Hidden is for the spool, whose bytes stay until retention removes them.
	Hidden Status = "hidden"
	// Counted stands for Clean and Hidden in a dry run.
	Counted Status = "counted"
	// Requested is for a destination that has accepted a request to delete each user.
	Requested Status = "requested"
	// Unreachable places are those from which Hotpath cannot erase.
	Unreachable Status = "not_reached"
	// Failed places may still hold events. Another run takes up what is left.
	Failed Status = "failed"
)

// A Report is one place's part of a receipt.
type Report struct {
	// Kind is spool, rejected, set-aside, sink, spool/damaged, or node for a peer that failed as a whole. Only a
	// sink and a node have a Name.
	Kind string `json:"kind"`
	Name string `json:"name,omitzero"`
	// Node is the one that searched the place, where there are peers.
	Node string `json:"node,omitzero"`
	// Location is a folder, or a URL without its secrets.
	Location string `json:"location,omitzero"`
	Status   Status `json:"status"`
	// Events were removed, hidden or counted.
	Events int64 `json:"events"`
	// Files counts those that held any, and Rows counts by table.
	Files int              `json:"files,omitzero"`
	Rows  map[string]int64 `json:"rows,omitempty"`
	// GoneBy is when the spool's own bytes have left.
	GoneBy     time.Time `json:"gone_by,omitzero"`
	NotReached []string  `json:"not_reached,omitempty"`
	// OtherWriters have been seen to write there. What they hold themselves was not searched.
	OtherWriters []string `json:"other_writers,omitempty"`
	Errors       []string `json:"errors,omitempty"`
	// Statement is for the operator to run. It has hashes of the ids, and is no part of the receipt.
	Statement string `json:"-"`
}

// maxRemarks bounds each of a report's lists, since a whole archive may be unreadable.
const maxRemarks = 100

func appendRemark(remarks []string, remark string) []string {
	switch {
	case len(remarks) > maxRemarks, slices.Contains(remarks, remark):
		return remarks
	case len(remarks) == maxRemarks:
		return append(remarks, "and more")
	}
	return append(remarks, remark)
}

func (r *Report) fail(err error) {
	r.Status = Failed
	r.Errors = appendRemark(r.Errors, err.Error())
}

func (r *Report) cannotReach(format string, args ...any) {
	r.NotReached = appendRemark(r.NotReached, fmt.Sprintf(format, args...))
}
