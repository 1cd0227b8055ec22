package erase

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/events/erase/erased"
	"hotpath/internal/events/event"
	"hotpath/internal/testbed"
)

func anonymous(device string) string { return fmt.Sprintf(`{"anonymousId":%q}`, device) }

// usedBy has ann, so many other users and a guest on a device. Each user is there as a hash too.
func usedBy(device string, others int) []string {
	lines := []string{anonymous(device)}
	for i := range others + 1 {
		user := map[bool]string{true: "ann", false: fmt.Sprint("other", i)}[i == 0]
		for _, form := range withHash(user) {
			lines = append(lines, fmt.Sprintf(`{"userId":%q,"anonymousId":%q}`, form, device))
		}
	}
	return lines
}

func TestADeviceIsErasedAsFarAsItIsTheUsers(t *testing.T) {
	long := strings.Repeat("x", 30_000)
	for name, c := range map[string]struct {
		device          string
		others          int
		old, newer      bool
		devices, shared int
	}{
		"her own":       {"laptop", 0, true, true, 1, 0},
		"a long id":     {long, 0, true, true, 1, 0},
		"shared by two": {"tablet", 1, true, false, 1, 1},
		"long, shared":  {long, 1, true, false, 1, 1},
		"by five":       {"tablet", 4, true, false, 1, 1},
		"a crowd's":     {"kiosk", 5, false, false, 0, 0},
		"all zeros":     {"00000000-0000-0000-0000-000000000000", 0, false, false, 0, 0},
		"a placeholder": {"UNDEFINED", 0, false, false, 0, 0},
	} {
		n := newFakeNode(t, usedBy(c.device, c.others)...)
		for run := range 2 {
			aside := testbed.WriteFile(t, n.options.SetAsideDir, "hook/1.json", `{"event":`+anonymous(c.device)+`}`)
			receipt, _ := n.erase(t, "ann")
			if run == 0 {
				assert.Equal(t, []int{c.devices, c.shared}, []int{receipt.Devices, receipt.SharedDevices}, name)
			}
			assert.Equal(t, c.old, isAbsent(aside), name)
			assert.Equal(t, c.old, n.list.List().Hides(event.Line(anonymous(c.device)), 0), name)
			assert.Equal(t, c.newer, n.hides(anonymous(c.device)), name)
			assert.Less(t, len(n.list.List().Marshal()), 2000, name)
			n.spool = newFakeNode(t, usedBy(c.device, c.others)[3:]...).spool // Only the list still ties her to it.
			if c.device == "kiosk" {
				break
			}
		}
	}
}

func TestACrowdsDeviceThatIsOnTheListHidesNothingAfterTheNextRun(t *testing.T) {
	n := newFakeNode(t, usedBy("kiosk", 0)...)
	n.erase(t, "ann")
	require.True(t, n.hides(anonymous("kiosk")))
	n.spool = newFakeNode(t, usedBy("kiosk", 50)...).spool
	n.erase(t, "ann")
	assert.False(t, n.hides(anonymous("kiosk")) || n.list.List().Hides(event.Line(anonymous("kiosk")), 0))
}

func TestAPlaceholderCannotBeErased(t *testing.T) {
	n := newFakeNode(t)
	_, err := Run(t.Context(), n.options, IDs{Users: []string{"ann", "null"}})
	assert.ErrorContains(t, err, `"null" is a placeholder`)
	assert.True(t, n.list.List().IsEmpty())
}

func TestAnEarlierUserIDIsNamedAndErasedOnlyWhenAskedFor(t *testing.T) {
	const old, oldest = `{"userId":"old","anonymousId":"phone"}`, `{"userId":"oldest"}`
	const firstAlias = `{"type":"alias","userId":"old","previousId":"oldest"}`
	n := newFakeNode(t, old, oldest, firstAlias, `{"type":"alias","userId":"ann","previousId":"old"}`)
	aside := testbed.WriteFile(t, n.options.SetAsideDir, "hook/1.json", `{"event":`+old+`}`)
	for range 2 {
		receipt, places := n.erase(t, "ann")
		assert.False(t, receipt.Complete)
		assert.Equal(t, []string{"old", "oldest"}, receipt.Spared)
		assert.Equal(t, Failed, places["set-aside"].Status)
		assert.False(t, n.hides(old) || n.hides(onPhone) || isAbsent(aside))
		n.spool = newFakeNode(t, old, oldest, firstAlias).spool // The alias to her is gone.
	}
	for _, n.options.Aliases = range []bool{true, false} {
		receipt, _ := n.erase(t, "ann")
		assert.True(t, receipt.Complete)
		assert.Equal(t, 2, receipt.EarlierIDs)
		assert.True(t, n.hides(old) && n.hides(oldest) && n.hides(onPhone) && isAbsent(aside))
	}
}

func TestAChainOfAliasesLongerThanTheRuleIsNotCalledComplete(t *testing.T) {
	const first = `{"userId":"a"}`
	lines := []string{first}
	for _, pair := range []string{"ab", "bc", "cd", "de"} {
		lines = append(lines, fmt.Sprintf(`{"type":"alias","previousId":%q,"userId":%q}`, pair[:1], pair[1:]))
	}
	n := newFakeNode(t, lines...)
	n.options.Aliases = true
	receipt, _ := n.erase(t, "e")
	assert.False(t, receipt.Complete)
	assert.Equal(t, []string{"a"}, receipt.Spared)

	n.spool = newFakeNode(t, first).spool // The aliases are gone.
	receipt, _ = n.erase(t, "e")
	assert.True(t, receipt.Complete)
	assert.True(t, n.hides(first))
}

func TestAnEventFromAFastClockStaysErasedAfterALift(t *testing.T) {
	at := time.Now().Add(50 * time.Second).UnixMilli()
	n := newFakeNode(t, fmt.Sprintf(`{"userId":"#ann","at":%d}`, at))
	n.erase(t, "ann")
	_, err := Lift(t.Context(), n.options, IDs{Users: []string{"ann"}})
	require.NoError(t, err)
	list, err := erased.Read(n.options.DataDir)
	require.NoError(t, err)
	assert.True(t, list.Hides(event.Line(annOnLaptop), at))
	assert.False(t, list.Hides(event.Line(annOnLaptop), at-1))
}
