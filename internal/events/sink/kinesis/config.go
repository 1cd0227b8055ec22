package kinesis

import (
	"context"
	"errors"
	"regexp"
	"strings"

	"hotpath/internal/events/sink"
	"hotpath/internal/platform/awsclient"
	"hotpath/internal/platform/config"
)

// Config has a Kinesis sink's own settings.
type Config struct {
	AWS  awsclient.Config `yaml:",inline"`
	Wait sink.Timeout     `yaml:",inline"`
}

// Check implements sink.BackEnd.
func (c *Config) Check(at config.Place, scope sink.Scope) {
	if _, _, err := split(scope.URL); err != nil {
		at.Key("url").Failf("%v", err)
	}
	c.AWS.Check(at)
	c.Wait.Check(at)
}

// Traits implements sink.BackEnd.
func (*Config) Traits() sink.Traits { return sink.Traits{} }

// Open implements sink.BackEnd.
func (c *Config) Open(ctx context.Context, o sink.OpenOptions) (sink.Sink, error) {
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
