package deliver_test

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/platform/config"
	"hotpath/internal/platform/disk/disktest"
	"hotpath/internal/platform/health/healthtest"
)

func (n *node) findings() []string {
	synctest.Wait()
	return healthtest.Findings(n.Assess)
}

// state is the sink's word in the console and in `hotpath status`.
func (n *node) state(sink string) string {
	synctest.Wait()
	report := healthtest.Report(n.Assess)
	return report.StateOf(sink)
}

func newFolder(name string) *destination {
	d := newArchive(name)
	d.traits.Local, d.policy.Linger = true, time.Hour
	return d
}

func TestASinkIsNotCalledWellUntilSomethingShowsIt(t *testing.T) {
	inBubble(t, "each of its settings is untried until it has delivered", func(t *testing.T) {
		d := newDestination("d")
		n := start(t, disktest.New(), d)
		assert.Equal(t, []string{"note SinkUntried d"}, n.findings())
		n.add("a")
		assert.Empty(t, n.findings())
		n.reload(d)
		assert.Empty(t, n.findings(), "its settings are the same")

		n.reload(d.moved())
		assert.Equal(t, "untried", n.state("d"))
		n.add("b")
		assert.Empty(t, n.findings())
	})

	inBubble(t, "a folder is checked at once, and until it is mended", func(t *testing.T) {
		first := newFolder("d")
		n := start(t, disktest.New(), first)
		assert.Empty(t, n.findings())

		second, added := first.moved(), newFolder("added")
		second.fail(errDown)
		added.fail(errDown)
		n.reload(second, added)
		assert.Equal(t, []string{"failing SinkDown d", "failing SinkDown added"}, n.findings())
		assert.Equal(t, errDown.Error(), n.status("d").LastError)
		assert.Zero(t, n.metrics("d")["up"])

		second.fail(nil)
		time.Sleep(5 * time.Second)
		assert.Equal(t, []string{"failing SinkDown added"}, n.findings())
	})
}

func TestWhatIsFoundOfASink(t *testing.T) {
	working := func(t *testing.T) (*node, *destination) {
		d := newDestination("d")
		n := start(t, disktest.New(), d)
		n.add("a")
		require.Empty(t, n.findings())
		return n, d
	}

	inBubble(t, "that is down, then behind, then removed, then back", func(t *testing.T) {
		n, d := working(t)
		d.fail(errDown)
		n.add("b")
		assert.Equal(t, []string{"failing SinkDown d"}, n.findings())
		time.Sleep(16 * time.Minute)
		n.reload()
		assert.Equal(t, []string{"failing SinkDown d", "warning SinkBehind d", "note SinkRemoved d"}, n.findings())
		assert.Equal(t, "failing", n.state("d"))
		d.fail(nil)
		time.Sleep(5 * time.Second)
		assert.Empty(t, n.findings())
	})

	inBubble(t, "that hangs, which takes longer to tell of an archive", func(t *testing.T) {
		d, folder := newDestination("d"), newFolder("folder")
		d.hang, folder.hang = true, true
		n := start(t, disktest.New(), d, folder)
		n.add("a")
		time.Sleep(59 * time.Minute)
		assert.Equal(t, []string{"behind", ""}, []string{n.state("d"), n.state("folder")})
		time.Sleep(7 * time.Minute)
		assert.Equal(t, "behind", n.state("folder"))
	})

	inBubble(t, "that has set an event aside, and is blocked by another", func(t *testing.T) {
		n, _ := working(t)
		n.add("huge")
		assert.Equal(t, "set aside", n.state("d"))
		n.add("bad")
		assert.Equal(t, []string{"failing SinkBlocked d", "warning EventsSetAside d"}, n.findings())
		assert.Equal(t, "blocked", n.state("d"))
	})

	inBubble(t, "that gave events up, even once it is back", func(t *testing.T) {
		d := newDestination("d")
		d.Required, d.MaxBacklog = false, config.KiB
		d.fail(errDown)
		n := start(t, disktest.New(), d)
		for range 20 {
			n.add(strings.Repeat("x", 100))
		}
		time.Sleep(time.Minute)
		d.fail(nil)
		n.add("last")
		time.Sleep(time.Hour)
		assert.Equal(t, []string{"warning EventsGivenUp d"}, n.findings())
		assert.Equal(t, "gave up", n.state("d"))
	})

	inBubble(t, "whose events were deleted", func(t *testing.T) {
		n, d := working(t)
		d.fail(errDown)
		n.add("b")
		time.Sleep(time.Second)
		fs := without(t, n.crash(), ".seg")
		d.fail(nil)
		n = start(t, fs, d)
		n.add("c")
		time.Sleep(time.Minute)
		assert.Equal(t, []string{"failing EventsLost d"}, n.findings())
		assert.Equal(t, "incomplete", n.state("d"))
	})

	inBubble(t, "whose cursor was deleted", func(t *testing.T) {
		n, d := working(t)
		n = start(t, without(t, n.crash(), ".cursor"), d)
		assert.Equal(t, []string{"warning SinkCursorLost d"}, n.findings())
	})

	inBubble(t, "whose replay fails, and then misses events", func(t *testing.T) {
		n, d := working(t)
		d.fail(errDown)
		time.Sleep(time.Second)
		require.NoError(t, n.replay("d", time.Now().Add(-time.Hour)))
		assert.Equal(t, []string{"warning ReplayStuck d"}, n.findings())
		fs := without(t, n.crash(), ".seg")
		d.fail(nil)
		n = start(t, fs, d)
		time.Sleep(time.Minute)
		assert.Contains(t, n.findings(), "warning ReplayFailed d")
	})

	inBubble(t, "whose replay hangs", func(t *testing.T) {
		n, d := working(t)
		d.set(func() { d.hang = true })
		time.Sleep(time.Second)
		require.NoError(t, n.replay("d", time.Now().Add(-time.Hour)))
		assert.Empty(t, n.findings())
		time.Sleep(11 * time.Minute)
		assert.Equal(t, []string{"warning ReplayStuck d"}, n.findings())
	})
}
