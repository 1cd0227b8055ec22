package folder

import (
	"context"

	"hotpath/internal/platform/config"
	"hotpath/internal/platform/objstore"
)

// Config stands for a file:// URL, which needs no other settings.
type Config struct{}

// Check implements objstore.BackEnd.
func (*Config) Check(config.Place, config.URL) {}

// OpenReader implements objstore.BackEnd.
func (*Config) OpenReader(_ context.Context, url config.URL) (objstore.Streamer, error) {
	return NewReader(url.FilePath()), nil
}
