package archive

import (
	"hotpath/internal/events/sink"
	"hotpath/internal/platform/awsclient"
	"hotpath/internal/platform/config"
)

// A Place is where an archive's files are: in a folder, or under a prefix of a bucket.
type Place struct {
	Folder         string
	Bucket, Prefix string
	AWS            awsclient.Config
	// Format is the one that new files get. Older ones may have another.
	Format Format
}

// PlaceOf returns the place of a sink whose back end is an archive.
func PlaceOf(backEnd sink.BackEnd, u config.URL) (_ Place, isArchive bool) {
	settings, isArchive := backEnd.(interface{ placeOf(config.URL) Place })
	if !isArchive {
		return Place{}, false
	}
	return settings.placeOf(u), true
}
