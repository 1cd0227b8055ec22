package spool

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/platform/config"
	"hotpath/internal/platform/disk/disktest"
	"hotpath/internal/platform/health/healthtest"
)

func TestALogOrADiskThatIsFillingIsFoundBeforeIntakeStops(t *testing.T) {
	fs, c := disktest.New(), small
	c.MinFree = 20 * config.KiB
	fs.SetCapacity(100 << 10)
	l := open(t, fs, c)
	_, err := l.NewCursor("sink", Mark{})
	require.NoError(t, err)
	addKiB(t, l, 20)
	assert.Empty(t, healthtest.Findings(l.Assess))
	addKiB(t, l, 20)
	assert.Equal(t, []string{"warning SpoolFilling"}, healthtest.Findings(l.Assess))
	addKiB(t, l, 20)
	assert.Equal(t, []string{"warning SpoolFilling", "warning DiskFilling"}, healthtest.Findings(l.Assess))
}

func TestAFailedWriteIsFoundAfterTheNextHasWorked(t *testing.T) {
	fs := disktest.New()
	l := open(t, fs, small)
	require.NoError(t, add(l, "before"))
	fs.SetFault(failing("sync", ".seg"))
	require.Error(t, add(l, "failed"))
	fs.SetFault(nil)
	require.NoError(t, add(l, "after"))
	assert.Equal(t, []string{"failing SpoolWritesFailing"}, healthtest.Findings(l.Assess))
}

func TestADeletedSegmentIsFound(t *testing.T) {
	fs := disktest.New()
	l := open(t, fs, small)
	addKiB(t, l, 20)
	l.Close()
	remove(t, fs, filesLike(fs, ".seg")[1])
	l = open(t, fs, small)
	readWithGaps(t, l, Position{})
	assert.Equal(t, []string{"failing SpoolDamaged"}, healthtest.Findings(l.Assess))
}
