package erase

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/events/deliver"
	"hotpath/internal/platform/config"
)

func TestAReceiptIsCompleteOnlyIfTheNodesSinksWereThoseSearched(t *testing.T) {
	dir, link := t.TempDir(), filepath.Join(t.TempDir(), "link")
	require.NoError(t, os.Symlink(dir, link))
	at := func(path string) Applied {
		return Applied{Sinks: []string{"lake"}, Locations: map[string]string{"lake": config.FileURL(path).String()}}
	}
	for name, c := range map[string]struct {
		applied Applied
		failure string
	}{
		"the same":         {at(dir), ""},
		"by another path":  {at(link), ""},
		"in another case":  {Applied{Sinks: []string{"LAKE"}}, ""},
		"elsewhere":        {at(t.TempDir()), "which was not searched"},
		"not configured":   {Applied{Sinks: []string{"lake", "old"}}, "these settings do not"},
		"still busy there": {Applied{Sinks: []string{"lake"}, Busy: []string{"lake"}}, "still writing"},
	} {
		e := erasure{Options: Options{Sinks: []deliver.Config{{Name: "lake", URL: config.FileURL(dir)}}}, applied: c.applied}
		e.reportNode()
		receipt := e.finishReceipt()
		require.Equal(t, c.failure == "", receipt.Complete, name)
		if !receipt.Complete {
			assert.Contains(t, receipt.Places[0].Errors[0], c.failure, name)
		}
	}
}
