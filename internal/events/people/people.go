// Package people says whose an event is. The rule is stated here once: `hotpath user` and
// `hotpath erase` run it, and tests hold the SQL of `hotpath sql --people` to the same answers.
//
//   - A placeholder is no id.
//   - An event with both ids links its anonymousId, the device, to its userId. So does an alias
//     from that device. A device that is linked to more than [MaxUsers] users links nothing.
//   - An event without a user belongs to the next user to be linked to its device, at or after its
//     timestamp, or else to the last one before. With no link, the person is the device.
//   - A previousId is a userId if any event has it as one. An alias from one userId to another makes
//     them one person, under the later id. The earliest alias from an id wins, and [MaxSteps] are followed.
//   - Ties and cycles go to the least userId, by its bytes.
package people

import (
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"hotpath/internal/events/event"
)

const (
	// MaxUsers is how many users a device may have. One with more is a crowd's, as a kiosk is.
	MaxUsers = 5
	// MaxSteps is how many aliases are followed from a userId.
	MaxSteps = 3
	// SessionGap is the idle time that ends a session.
	SessionGap = 30 * time.Minute
)

// A Sighting is what the rule reads of an event. An id that the event lacks is empty.
type Sighting struct {
	User, Anonymous string
	// Previous is the previousId of an alias, and empty for every other type.
	Previous string
	// At is the event's timestamp.
	At time.Time
}

// SightingOf reads a stored event. The result does not share the line's memory.
func SightingOf(line event.Line) Sighting {
	ids := line.IDs()
	s := Sighting{User: string(ids.User), Anonymous: string(ids.Anonymous)}
	if len(ids.Previous) > 0 && gjson.GetBytes(line, "type").Str == "alias" {
		s.Previous = string(ids.Previous)
	}
	s.At, _ = time.Parse(time.RFC3339, gjson.GetBytes(line, "timestamp").Str) // Intake has checked it.
	return s
}

// Distinct returns each of the ids once, in order, in a new slice.
func Distinct(ids []string) []string { return slices.Compact(slices.Sorted(slices.Values(ids))) }
