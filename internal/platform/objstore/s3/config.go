package s3

import (
	"context"

	"hotpath/internal/platform/awsclient"
	"hotpath/internal/platform/config"
	"hotpath/internal/platform/objstore"
)

// Config has the settings that go with an s3:// URL.
type Config struct {
	AWS awsclient.Config `yaml:",inline"`
}

// Check implements objstore.BackEnd.
func (c *Config) Check(at config.Place, url config.URL) {
	CheckURL(at.Key("url"), url)
	c.AWS.Check(at)
}

// OpenReader implements objstore.BackEnd.
func (c *Config) OpenReader(ctx context.Context, url config.URL) (objstore.Streamer, error) {
	return Open(ctx, url, c.AWS)
}
