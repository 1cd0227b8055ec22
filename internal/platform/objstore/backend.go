package objstore

import (
	"context"

	"hotpath/internal/platform/config"
)

// A BackEnd is the settings that one kind of store has for itself.
type BackEnd interface {
	// Check validates them, and the url. at is the group that holds both.
	Check(at config.Place, url config.URL)
	// OpenReader touches no network, so that a store that is down cannot stop the start.
	OpenReader(ctx context.Context, url config.URL) (Streamer, error)
}
