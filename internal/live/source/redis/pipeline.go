package redis

import (
	"context"
	"errors"
	"slices"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"hotpath/internal/live"
	"hotpath/internal/platform/redisclient"
)

// maxBatch is how many commands go in one round trip.
const maxBatch = 256

// A pipeline sends together the commands that are waiting when its one connection is free.
type pipeline struct {
	client  *goredis.Client
	timeout time.Duration
	batches *live.Batcher[goredis.Cmder, error]
}

func (a address) openPipeline() (*pipeline, func(), error) {
	client, err := redisclient.New(a.url, a.timeout)
	if err != nil {
		return nil, nil, err
	}
	p := &pipeline{client: client, timeout: a.timeout}
	p.batches = live.NewBatcher(maxBatch, p.send)
	closePipeline := func() {
		_ = client.Close() // This ends a round trip that is under way.
		p.batches.Close()
	}
	return p, closePipeline, nil
}

// run fills in the command's result, which may be looked at only if there is no error.
func (p *pipeline) run(ctx context.Context, command goredis.Cmder) error {
	commandErr, err := p.batches.Do(ctx, command)
	if err != nil {
		return errors.New("Redis has not answered") //nolint:staticcheck // It begins with a name.
	}
	return redisclient.Redact(commandErr)
}

func (p *pipeline) send(ctx context.Context, commands []goredis.Cmder) []error {
	ctx, cancel := context.WithTimeout(ctx, p.timeout)
	defer cancel()
	pipe := p.client.Pipeline()
	_ = pipe.BatchProcess(ctx, commands...) // It only queues them.
	_, err := pipe.Exec(ctx)
	errs := make([]error, len(commands))
	for i, command := range commands {
		errs[i] = command.Err()
	}
	// An error that no command has is that of the connection, such as a wrong password.
	if err != nil && errors.Join(errs...) == nil {
		return slices.Repeat([]error{err}, len(commands))
	}
	return errs
}
