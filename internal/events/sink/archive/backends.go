package archive

import (
	"context"

	"hotpath/internal/events/sink"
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

// Check implements sink.BackEnd.
func (c *FolderConfig) Check(at config.Place, _ sink.Scope) { c.check(at, folderRollAge) }

// Open implements sink.BackEnd.
func (c *FolderConfig) Open(_ context.Context, o sink.OpenOptions) (sink.Sink, error) {
	root := o.URL.FilePath()
	return New(c.Config, stagingFolder{folder.NewWriter(disk.OS, root, o.ID), folderList{root}}, o), nil
}

// Traits implements sink.BackEnd.
func (*FolderConfig) Traits() sink.Traits { return sink.Traits{Archive: true, Local: true} }

func (c *FolderConfig) placeOf(u config.URL) Place {
	return Place{Folder: u.FilePath(), Format: c.FileFormat()}
}

// BucketConfig has the settings of an s3:// sink.
type BucketConfig struct {
	Config `yaml:",inline"`
	Bucket s3.Config `yaml:",inline"`
}

// Check implements sink.BackEnd.
func (c *BucketConfig) Check(at config.Place, scope sink.Scope) {
	c.Bucket.Check(at, scope.URL)
	c.check(at, bucketRollAge)
}

// Open implements sink.BackEnd.
func (c *BucketConfig) Open(ctx context.Context, o sink.OpenOptions) (sink.Sink, error) {
	bucket, err := s3.Open(ctx, o.URL, c.Bucket.AWS)
	if err != nil {
		return nil, err
	}
	return New(c.Config, manifest.Guard(bucket), o), nil
}

// Traits implements sink.BackEnd.
func (*BucketConfig) Traits() sink.Traits { return sink.Traits{Archive: true} }

func (c *BucketConfig) placeOf(u config.URL) Place {
	bucket, prefix := s3.Split(u)
	return Place{Bucket: bucket, Prefix: prefix, AWS: c.Bucket.AWS, Format: c.FileFormat()}
}

// WithBatchFormat returns a copy of the settings that writes what [Config.BatchFormat] once named.
func (c *FolderConfig) WithBatchFormat(name string) sink.BackEnd {
	changed := *c
	changed.Format = formatNamed(name).Name()
	return &changed
}

// WithBatchFormat returns a copy of the settings that writes what [Config.BatchFormat] once named.
func (c *BucketConfig) WithBatchFormat(name string) sink.BackEnd {
	changed := *c
	changed.Format = formatNamed(name).Name()
	return &changed
}
