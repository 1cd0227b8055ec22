package record

import (
	"cmp"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
)

// A Summary is what `hotpath user --json` prints.
type Summary struct {
	// UserID is as it is stored, and empty for a visitor who never logged in.
	UserID string `json:"userId,omitzero"`
	// PersonID is the person's in the views, which is a later userId if this one has an alias.
	PersonID   string                    `json:"personId"`
	EarlierIDs []string                  `json:"earlierIds"`
	Traits     map[string]jsontext.Value `json:"traits"`
	Devices    []Device                  `json:"devices"`
	FirstSeen  time.Time                 `json:"firstSeen"`
	LastSeen   time.Time                 `json:"lastSeen"`
	Events     int                       `json:"events"`
	// Counts are by a track's name, and by the type of any other event.
	Counts map[string]int `json:"counts"`
	// FromSharedDevices counts the anonymous events that are the person's only by their time.
	FromSharedDevices int `json:"fromSharedDevices"`
}

// A Device is an anonymousId of the person's.
type Device struct {
	AnonymousID string `json:"anonymousId"`
	// Shared says that another person has used it too.
	Shared bool `json:"shared"`
}

// describe takes the person's events in order.
func (sum *Summary) describe(events []stored, s *search) {
	sum.Events, sum.FirstSeen, sum.LastSeen = len(events), events[0].At, events[len(events)-1].At
	sum.Traits, sum.Counts = map[string]jsontext.Value{}, map[string]int{}
	anonymous := map[string]int{} // by device
	for _, e := range events {
		fields := gjson.GetManyBytes(e.line, "type", "event", "context.traits", "traits")
		name := fields[0].Str
		switch name {
		case "track":
			name = cmp.Or(fields[1].Str, name)
		case "identify":
			sum.takeTraits(fields[2], e.At, s.cleared)
			sum.takeTraits(fields[3], e.At, s.cleared)
		}
		sum.Counts[name]++
		if s.Placeholders.Has(e.User) {
			anonymous[e.Anonymous]++
		}
	}
	for _, device := range s.devices {
		isShared := s.isShared(device)
		if isShared {
			sum.FromSharedDevices += anonymous[device]
		}
		if len(s.users) > 0 || anonymous[device] > 0 {
			sum.Devices = append(sum.Devices, Device{device, isShared})
		}
	}
}

// takeTraits lets a null clear a trait.
func (sum *Summary) takeTraits(traits gjson.Result, at time.Time, cleared map[string]time.Time) {
	if !traits.IsObject() {
		return
	}
	for name, value := range traits.ForEach {
		if clearedAt, isCleared := cleared[name.Str]; value.Type == gjson.Null || isCleared && !at.After(clearedAt) {
			delete(sum.Traits, name.Str)
		} else {
			sum.Traits[name.Str] = jsontext.Value(value.Raw)
		}
	}
}
