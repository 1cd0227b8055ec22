package kinesis

import (
	"context"
	"errors"
	"regexp"
	"strings"

	"hotpath/internal/events/deliver"
	"hotpath/internal/platform/awsclient"
	"hotpath/internal/platform/config"
)

// Config has a Kinesis sink's own settings.
type Config struct {
	AWS  awsclient.Config `yaml:",inline"`
	Wait deliver.Timeout  `yaml:",inline"`
}

// Check implements deliver.BackEnd.
func (c *Config) Check(at config.Place, scope deliver.Scope) {
	if _, _, err := split(scope.URL); err != nil {
		at.Key("url").Failf("%v", err)
	}
	c.AWS.Check(at)
	c.Wait.Check(at)
}

// Open implements deliver.BackEnd.
func (c *Config) Open(ctx context.Context, o deliver.OpenOptions) (deliver.Sink, error) {
	return New(ctx, o.URL, c.AWS, c.Wait.Timeout)
}

var validStream = regexp.MustCompile(`^(?:arn:[a-z-]+:kinesis:([a-z0-9-]+):\d{12}:stream/)?[A-Za-z0-9_.-]{1,128}$`)

// split returns the stream's name or ARN, and for an ARN its region.
func split(u config.URL) (stream, region string, err error) {
	_, stream, _ = strings.Cut(string(u), "://")
	match := validStream.FindStringSubmatch(stream)
	if match == nil {
		return "", "", errors.New("must be kinesis:// and a stream's name or ARN; a server's address goes in `endpoint`")
	}
	return stream, match[1], nil
}
