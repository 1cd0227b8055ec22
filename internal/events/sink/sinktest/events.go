package sinktest

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"hotpath/internal/events/deliver"
	"hotpath/internal/events/event"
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

// Add adds lines as the loop does, from a buffer that it then overwrites, and names the batch.
func Add(s deliver.Sink, lines ...string) deliver.Batch {
	var buffer []byte
	received := time.Unix(1_800_000_000, 0).UTC()
	for i, line := range lines {
		buffer = append(buffer[:0], line...)
		s.Add(deliver.Record{Line: buffer, Seq: uint64(i), Time: received})
		clear(buffer)
	}
	return deliver.Batch{Name: fmt.Sprint(time.Now().UnixNano(), "-", rand.Text()), Time: received}
}

// Deliver flushes as the loop does, until that succeeds, and returns the lines that were given up.
func Deliver(t *testing.T, s deliver.Sink, batch deliver.Batch) (givenUp []string) {
	t.Helper()
	testbed.WaitFor(t, "the batch to be delivered", func() bool {
		err := s.Flush(context.Background(), batch)
		if refused, ok := errors.AsType[*deliver.Refused](err); ok {
			require.NotEmpty(t, refused.Reason)
			givenUp = append(givenUp, string(refused.Line))
		} else if err != nil {
			t.Logf("flush: %v", err)
		}
		return err == nil
	})
	return givenUp
}

// RequireOutage requires an error that gives nothing up.
func RequireOutage(t *testing.T, err error) {
	t.Helper()
	require.Error(t, err)
	require.NotErrorAs(t, err, new(*deliver.Refused))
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

// A BackEnd has no settings, and opens its sinks by being called.
type BackEnd func(deliver.OpenOptions) (deliver.Sink, error)

// Check implements deliver.BackEnd.
func (BackEnd) Check(config.Place, deliver.Scope) {}

// Open implements deliver.BackEnd.
func (open BackEnd) Open(_ context.Context, o deliver.OpenOptions) (deliver.Sink, error) {
	return open(o)
}
