package app

import (
	"context"
	"errors"
	"log/slog"

	"hotpath/internal/events/deliver"
	"hotpath/internal/events/node"
	"hotpath/internal/events/watch/catalog"
)

var errNoIngest = errors.New("ingest is not configured in these settings")

// Folder is data_dir.
func (c *Config) Folder() node.Folder { return node.Folder(c.DataDir) }

func (c *Config) nodeOptions(log *slog.Logger) node.Options {
	return node.Options{Folder: c.Folder(), Config: c.Ingest, Log: log}
}

// Drain is [node.Drain] with these settings.
func (c *Config) Drain(ctx context.Context, log *slog.Logger) ([]deliver.Status, error) {
	if c.Ingest == nil {
		return nil, errNoIngest
	}
	return node.Drain(ctx, c.nodeOptions(log))
}

// ReadCatalog is [node.ReadCatalog] with these settings.
func (c *Config) ReadCatalog(ctx context.Context, q catalog.Query, log *slog.Logger) (*catalog.Report, error) {
	if c.Ingest == nil {
		return nil, errNoIngest
	}
	return node.ReadCatalog(ctx, c.nodeOptions(log), q)
}

// Forget is [node.Forget] with these settings.
func (c *Config) Forget(ctx context.Context, sink string, log *slog.Logger) (uint64, error) {
	if c.Ingest == nil {
		return 0, errNoIngest
	}
	return node.Forget(ctx, c.nodeOptions(log), sink)
}
