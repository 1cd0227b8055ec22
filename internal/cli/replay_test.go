package cli

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"hotpath/internal/events/deliver"
	"hotpath/internal/events/sink"
)

func TestAReplayNamesThePartThatTheSpoolLacks(t *testing.T) {
	day := func(n int) time.Time { return time.Date(2026, 3, n, 0, 0, 0, 0, time.UTC) }
	for name, c := range map[string]struct {
		request deliver.ReplayRequest
		reply   deliver.ReplayReply
		problem string
		until   time.Time
	}{
		"its start":    {deliver.ReplayRequest{Since: day(1)}, deliver.ReplayReply{OldestKept: day(5), Expired: true}, "^warning", day(5).Add(time.Millisecond)},
		"all of it":    {deliver.ReplayRequest{Since: day(1), Until: day(2)}, deliver.ReplayReply{OldestKept: day(5), Expired: true}, "^warning", day(2)},
		"an empty one": {deliver.ReplayRequest{Since: day(1)}, deliver.ReplayReply{Expired: true}, "^warning", testNow},
		"a young one":  {deliver.ReplayRequest{Since: day(1)}, deliver.ReplayReply{OldestKept: day(5)}, "^the spool's oldest", day(5)},
		"none":         {deliver.ReplayRequest{Since: day(6)}, deliver.ReplayReply{OldestKept: day(5), Expired: true}, "^$", day(5).Add(time.Millisecond)},
	} {
		problem, until := missingPart(c.request, c.reply, testNow)
		assert.Regexp(t, c.problem, problem, name)
		assert.Equal(t, c.until, until, name)
	}
}

func TestTheImportCommandReadsAnotherSinksArchive(t *testing.T) {
	sinks := []deliver.Status{
		{Name: "hook", URL: "https://example.com"},
		{Name: "lake", URL: "s3://bucket/events", Traits: sink.Traits{Archive: true}},
		{Name: "local", URL: "file:///srv/ann's events", Traits: sink.Traits{Archive: true, Local: true}},
	}
	assert.Equal(t, "s3://bucket/events", archivePath(sinks, "hook"))
	assert.Equal(t, `import '/srv/ann'\''s events'`, shellCommand([]string{"import", archivePath(sinks, "LAKE")}))
	assert.Equal(t, "PATH", archivePath(sinks[:2], "lake"))
}
