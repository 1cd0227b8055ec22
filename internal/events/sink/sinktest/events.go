package sinktest

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"

	"hotpath/internal/events/event"
	"hotpath/internal/events/sink"
	"hotpath/internal/platform/config"
	"hotpath/internal/testbed"
)

// Event is a stored line of exactly size bytes, which compresses poorly.
func Event(user, messageID string, size int) string {
	var b strings.Builder
	b.WriteString(strings.TrimSuffix(testbed.Track(user, messageID), "}") + `,"padding":"`)
	for b.Len() < size {
		b.WriteString(rand.Text())
	}
	return b.String()[:size-len(`"}`)] + `"}`
}

// Events is n lines of an ordinary size, by seven users in turn.
func Events(n int) []string {
	lines := make([]string, n)
	for i := range lines {
		lines[i] = Event(fmt.Sprint("user-", i%7), rand.Text(), 400)
	}
	return lines
}

// ByUser groups lines by their key, in order.
func ByUser(lines []string) map[string][]string {
	users := map[string][]string{}
	for _, line := range lines {
		key := string(event.Line(line).Key())
		users[key] = append(users[key], line)
	}
	return users
}

// FirstOfEach drops repeats, and keeps the order.
func FirstOfEach(lines []string) []string {
	seen := map[string]bool{}
	return slices.DeleteFunc(slices.Clone(lines), func(line string) bool {
		repeat := seen[line]
		seen[line] = true
		return repeat
	})
}

// A BackEnd is an archive that has no settings, and opens its sinks by being called.
type BackEnd func(sink.OpenOptions) (sink.Sink, error)

// Check implements sink.BackEnd.
func (BackEnd) Check(config.Place, sink.Scope) {}

// Traits implements sink.BackEnd.
func (BackEnd) Traits() sink.Traits { return sink.Traits{Archive: true} }

// Open implements sink.BackEnd.
func (open BackEnd) Open(_ context.Context, o sink.OpenOptions) (sink.Sink, error) {
	return open(o)
}
