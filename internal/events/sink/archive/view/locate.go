package view

import (
	"context"
	"fmt"
	"path"
	"path/filepath"
	"slices"

	"hotpath/internal/events/deliver"
	"hotpath/internal/events/sink/archive"
	"hotpath/internal/events/sink/archive/rewrite"
	"hotpath/internal/platform/objstore/s3"
)

// IsArchive reports whether a sink has files to define a view over.
func IsArchive(sink deliver.Config) bool {
	_, ok := sink.BackEnd.(interface{ FileFormat() archive.Format })
	return ok
}

// Locate reads an archive's place and format from its settings.
func Locate(sink deliver.Config) (Archive, error) {
	switch settings := sink.BackEnd.(type) {
	case *archive.FolderConfig:
		dir, err := filepath.Abs(sink.URL.FilePath())
		return Archive{Folder: filepath.ToSlash(dir), Format: settings.FileFormat()}, err
	case *archive.BucketConfig:
		bucket, prefix := s3.Split(sink.URL)
		return Archive{Bucket: bucket, Prefix: prefix, Endpoint: settings.Bucket.AWS.Endpoint, Format: settings.FileFormat()}, nil
	}
	return Archive{}, fmt.Errorf("the sink %s is not an archive", sink.Name)
}

// FormatsIn returns the formats that an archive has files of.
func FormatsIn(ctx context.Context, sink deliver.Config) (present []archive.Format, err error) {
	files, err := rewrite.Open(ctx, &sink)
	if err != nil {
		return nil, err
	}
	for entry, err := range files.Store.List(ctx, "", "") {
		if err != nil {
			return nil, err
		}
		format := archive.FormatOf(entry.Key)
		if format == nil || slices.Contains(present, format) {
			continue
		}
		published, _ := path.Match(pattern(format), "/"+entry.Key) // The pattern is valid.
		if published {
			present = append(present, format)
		}
		if len(present) == len(archive.Formats) {
			break
		}
	}
	return present, nil
}
