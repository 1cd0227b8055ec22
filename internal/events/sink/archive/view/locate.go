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
)

// Locate reads an archive's place and format from its settings.
func Locate(sink deliver.Config) (Archive, error) {
	place, isArchive := archive.PlaceOf(sink.BackEnd, sink.URL)
	if !isArchive {
		return Archive{}, fmt.Errorf("the sink %s is not an archive", sink.Name)
	}
	if place.Bucket != "" {
		return Archive{Bucket: place.Bucket, Prefix: place.Prefix, Endpoint: place.AWS.Endpoint, Format: place.Format}, nil
	}
	dir, err := filepath.Abs(place.Folder)
	return Archive{Folder: filepath.ToSlash(dir), Format: place.Format}, err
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
