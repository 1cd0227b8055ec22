package archive

import (
	"context"

	"hotpath/internal/events/deliver"
	"hotpath/internal/events/sink/archive/manifest"
	"hotpath/internal/platform/config"
	"hotpath/internal/platform/disk"
	"hotpath/internal/platform/objstore/folder"
	"hotpath/internal/platform/objstore/s3"
)

// FolderConfig has the settings of a file:// sink.
type FolderConfig struct {
	Config `yaml:",inline"`
}

// Check implements deliver.BackEnd.
func (c *FolderConfig) Check(at config.Place, _ deliver.Scope) { c.check(at, folderRollAge) }

// Open implements deliver.BackEnd.
func (c *FolderConfig) Open(_ context.Context, o deliver.OpenOptions) (deliver.Sink, error) {
	return c.open(folder.NewWriter(disk.OS, o.URL.FilePath(), o.ID), o), nil
}

// BucketConfig has the settings of an s3:// sink.
type BucketConfig struct {
	Config `yaml:",inline"`
	Bucket s3.Config `yaml:",inline"`
}

// Check implements deliver.BackEnd.
func (c *BucketConfig) Check(at config.Place, scope deliver.Scope) {
	c.Bucket.Check(at, scope.URL)
	c.check(at, bucketRollAge)
}

// Open implements deliver.BackEnd.
func (c *BucketConfig) Open(ctx context.Context, o deliver.OpenOptions) (deliver.Sink, error) {
	bucket, err := s3.Open(ctx, o.URL, c.Bucket.AWS)
	if err != nil {
		return nil, err
	}
	return c.open(manifest.Guard(bucket), o), nil
}

// WithBatchFormat returns a copy of the settings that writes what [Config.BatchFormat] once named.
func (c *FolderConfig) WithBatchFormat(name string) deliver.BackEnd {
	changed := *c
	changed.Format = formatNamed(name).Name()
	return &changed
}

// WithBatchFormat returns a copy of the settings that writes what [Config.BatchFormat] once named.
func (c *BucketConfig) WithBatchFormat(name string) deliver.BackEnd {
	changed := *c
	changed.Format = formatNamed(name).Name()
	return &changed
}
