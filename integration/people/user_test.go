//go:build integration

package people

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"hotpath/internal/events/people/peopletest"
	"hotpath/internal/testbed"
)

type output struct {
	stdout, stderr string
	failed         bool
}

func (r *rig) user(t *testing.T, args ...string) output {
	command := r.CLI(append([]string{"user"}, args...)...)
	var stdout, stderr strings.Builder
	process := exec.CommandContext(t.Context(), command.Args[0], command.Args[1:]...)
	process.Dir, process.Stdout, process.Stderr = command.Dir, &stdout, &stderr
	failed := process.Run() != nil
	return output{stdout.String(), stderr.String(), failed}
}

func (o output) messageIDs() string {
	return strings.Join(testbed.MessageIDs(strings.Split(strings.TrimSpace(o.stdout), "\n")), " ")
}

// household has one event a minute, whose messageId is that minute.
func household() (events []peopletest.Event) {
	lines := []string{
		/* 0 */ `"type":"page","anonymousId":"laptop","userId":"undefined"`,
		/* 1 */ `"type":"identify","anonymousId":"laptop","userId":"ann","traits":{"plan":"free","city":"Oslo","name":"Ann\u001b[2J"}`,
		/* 2 */ `"type":"page","anonymousId":"tablet"`,
		/* 3 */ `"type":"alias","previousId":"tablet","userId":"bob"`,
		/* 4 */ `"type":"page","anonymousId":"tablet"`,
		/* 5 */ `"type":"identify","anonymousId":"tablet","userId":"ann","traits":{"plan":"pro","city":null}`,
		/* 6 */ `"type":"page","anonymousId":"tablet"`,
		/* 7 */ `"type":"alias","previousId":"tablet","userId":"bob"`,
		/* 8 */ `"type":"track","event":"Order Completed","userId":"ann","anonymousId":"0000","properties":{"revenue":19.99,"id":7},"context":{"locale":"nb"}`,
		/* 9 */ `"type":"page","anonymousId":"0000"`,
		/* 10 */ `"type":"page","anonymousId":"old-phone"`,
		/* 11 */ `"type":"page","anonymousId":"old-phone","userId":"ann-before"`,
		/* 12 */ `"type":"alias","previousId":"ann-before","userId":"ann"`,
		/* 13 */ `"type":"page","anonymousId":"stranger"`,
		/* 14 */ `"type":"page","anonymousId":"kiosk"`,
		/* 15 */ `"type":"page","anonymousId":"kiosk","userId":"ann"`,
	}
	for i := range 5 {
		lines = append(lines, fmt.Sprintf(`"type":"page","anonymousId":"kiosk","userId":"guest-%d"`, i))
	}
	for i, members := range lines {
		line := fmt.Sprintf(`{%s,"messageId":"%d","timestamp":"2024-01-01T00:%02[2]d:00Z"}`, members, i)
		events = append(events, peopletest.Event{Source: "app", Line: line}, peopletest.Event{Source: "app", Line: line, Repeat: true})
	}
	return events
}

func TestUserShowsOnePersonAndNobodyElse(t *testing.T) {
	t.Parallel()
	r := newRig(t, "", household())
	for _, sink := range sinkNames {
		t.Run(sink, func(t *testing.T) {
			user := func(args ...string) output { return r.user(t, append(args, "--sink", sink)...) }
			ann := user("ann", "--events")
			require.Equal(t, "0 1 4 5 8 12 15", ann.messageIDs(), ann.stderr)
			assert.Contains(t, ann.stderr, "includes 1 anonymous event from shared devices")
			assert.Contains(t, ann.stderr, `earlier ids ["ann-before"]`)
			assert.JSONEq(t, `["track","Order Completed","app","2024-01-01T00:08:00.000Z",{"revenue":19.99,"id":7},"nb"]`,
				gjson.Get(ann.stdout, `..4.[type,event,sourceName,timestamp,properties,context.locale]`).Raw)
			assert.Equal(t, "0 1 4 5 8 10 11 12 15", user("ann", "--events", "--aliases").messageIDs())
			assert.Equal(t, "2 3 6 7", user("bob", "--events").messageIDs())
			assert.Equal(t, ann, user("laptop", "--events"))
			assert.Equal(t, "13", user("stranger", "--events").messageIDs())
			assert.Contains(t, user("ann-before").stderr, `an alias leads from this id to "ann"`)

			assert.JSONEq(t, `{"userId":"ann","personId":"ann","earlierIds":["ann-before"],"traits":{"name":"Ann\u001b[2J","plan":"pro"},
				"devices":[{"anonymousId":"laptop","shared":false},{"anonymousId":"tablet","shared":true}],
				"firstSeen":"2024-01-01T00:00:00Z","lastSeen":"2024-01-01T00:15:00Z","events":7,
				"counts":{"Order Completed":1,"alias":1,"identify":2,"page":3},"fromSharedDevices":1}`, user("ann", "--json").stdout)
			summary := user("ann").stdout
			assert.Contains(t, summary, "tablet (shared)")
			assert.NotContains(t, summary, "\x1b")

			for id, why := range map[string]string{"nobody": "no event has", "0000": "placeholder", "kiosk": "over 5 users", "tablet": `["ann" "bob"] share`} {
				refused := user(id, "--events")
				assert.True(t, refused.failed && refused.stdout == "", id)
				assert.Contains(t, refused.stderr, why)
			}
		})
	}
}

func TestUserFindsHashedIDsAndFailsOnADamagedFile(t *testing.T) {
	t.Parallel()
	r := &rig{Hotpath: testbed.StartHotpath(t, `ingest: {sources: [{name: web, write_key: test-key}],
  privacy: {hash: [$.userId, $.anonymousId], hash_key: a-key-that-is-long-enough-for-hashing}}`)}
	r.Send(`{"type":"page","anonymousId":"laptop","messageId":"1"}`, `{"type":"page","anonymousId":"laptop","userId":"ann","messageId":"2"}`)
	r.Stop()
	r.CLI("drain").Output(t)
	found := r.user(t, "ann", "--events")
	assert.Equal(t, "1 2", found.messageIDs(), found.stderr)
	assert.NotContains(t, found.stdout, `"ann"`)

	testbed.WriteFile(t, r.Command.Dir, "data/events/README", "not events")
	assert.Equal(t, found, r.user(t, "ann", "--events"))
	testbed.WriteFile(t, r.Command.Dir, "data/events/dt=2024-01-01/hour=00/cut.jsonl.gz", "not gzip")
	damaged := r.user(t, "ann", "--events")
	assert.True(t, damaged.failed && damaged.stdout == "")
	assert.Contains(t, damaged.stderr, "cut.jsonl.gz")
}
