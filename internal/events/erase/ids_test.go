package erase

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"hotpath/internal/events/event"
	"hotpath/internal/events/people"
	"hotpath/internal/events/sink"
)

func withHash(id string) []string { return []string{id, "#" + id} }

func TestAStoredLineGoesByItsIDsAndADamagedOneByItsBytes(t *testing.T) {
	wanted := newSelection(sink.Selection{
		Users: []string{"ann"}, Anonymous: []string{"laptop"}, Placeholders: people.DefaultPlaceholders(),
		Shared: []string{"tablet"}, SharedBefore: time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC),
	})
	for line, want := range map[string]bool{
		`{"userId":"ann"}`:                          true,
		`{"anonymousId":"laptop"}`:                  true,
		`{"userId":"NULL","anonymousId":"laptop"}`:  true,
		`junk "userId":"ann","event"`:               true,
		`junk "userId":"bob","event"`:               false,
		`{"userId":"laptop"}`:                       false,
		`{"anonymousId":"ann"}`:                     false,
		`{"userId":"bob","anonymousId":"laptop"}`:   false,
		`{"anonymousId":"x","of":{"userId":"ann"}}`: false,

		`{"anonymousId":"tablet","receivedAt":"2026-02-28T23:59:59.999Z"}`: true,
		`{"anonymousId":"tablet","receivedAt":"2026-03-01T00:00:00.000Z"}`: false,
	} {
		assert.Equal(t, want, wanted.owns(event.Line(line)), line)
	}
}
