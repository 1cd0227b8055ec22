package erase

import (
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"hotpath/internal/events/event"
)

func withHash(id string) []string { return []string{id, "#" + id} }

func TestDevicesAreGatheredUnderTheUserAsGiven(t *testing.T) {
	found := newDevices([]string{"ann", "bob", "absent"}, withHash)
	for _, line := range []string{
		`{"userId":"ann","anonymousId":"laptop"}`, `{"userId":"#ann","previousId":"#phone"}`, `{"userId":"ann","anonymousId":"laptop"}`,
		`{"userId":"bob"}`, `{"userId":"carol","anonymousId":"tablet"}`, `{"anonymousId":"ann"}`,
	} {
		found.notice(event.Line(line).IDs())
	}
	assert.Equal(t, map[string][]string{"ann": {"#phone", "laptop"}, "bob": nil}, found.all())
}

func TestAStoredLineGoesByItsIDsAndADamagedOneByItsBytes(t *testing.T) {
	wanted := IDs{Users: []string{"ann"}, Anonymous: []string{"laptop"}}.set()
	for line, want := range map[string]bool{
		`{"userId":"ann"}`:                          true,
		`{"anonymousId":"laptop"}`:                  true,
		`junk "userId":"ann","event"`:               true,
		`junk "userId":"bob","event"`:               false,
		`{"userId":"laptop"}`:                       false,
		`{"anonymousId":"ann"}`:                     false,
		`{"userId":"bob","anonymousId":"laptop"}`:   false,
		`{"anonymousId":"x","of":{"userId":"ann"}}`: false,
	} {
		assert.Equal(t, want, ownsLine(wanted, event.Line(line)), line)
	}
}

func TestAReportsRemarksAreDistinctAndBounded(t *testing.T) {
	var report Report
	for i := range 3 * maxRemarks {
		report.fail(errors.New("again"))
		report.cannotReach("file %d", i)
	}
	assert.Equal(t, Failed, report.Status)
	assert.Equal(t, []string{"again"}, report.Errors)
	assert.Equal(t, []string{fmt.Sprint("file ", maxRemarks-1), "and more"}, report.NotReached[maxRemarks-1:])
}
