package send_test

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/events/deliver/send"
	"hotpath/internal/events/event"
	"hotpath/internal/platform/disk"
)

func TestAnEventIsSetAsideAsItWasStored(t *testing.T) {
	const line = `{"properties":{"10":1.10,"2":"\u00e9\/<"}}`
	folder := send.NewSetAsideFolder(disk.OS, t.TempDir())
	folder.SetLimit(0)
	file, err := folder.Add("hook", event.Line(line), "not UTF-8: \xff")
	require.NoError(t, err)
	content, err := os.ReadFile(file)
	require.NoError(t, err)
	assert.Contains(t, string(content), "\"not UTF-8: \uFFFD\",\"event\":"+line)
}
