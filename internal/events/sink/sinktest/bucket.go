package sinktest

import (
	"maps"
	"slices"
	"testing"
	"time"

	"hotpath/internal/events/sink"
	"hotpath/internal/events/sink/archive"
	"hotpath/internal/platform/awsclient"
	"hotpath/internal/platform/config"
	"hotpath/internal/platform/objstore/s3"
	"hotpath/internal/testbed"
)

// Roll is an archive's settings for the suite, which cuts batches itself.
var Roll = archive.Config{RollSize: config.MiB, RollAge: time.Second}

// Bucket is an archive on the S3 server at address.
func Bucket(t *testing.T, address string, u config.URL, objects func() map[string][]byte) Destination {
	gate := NewGate(t).To(address)
	return Destination{
		Open: func() (sink.Sink, error) {
			bucket, err := s3.Open(t.Context(), u, gate.AWS())
			return archive.New(Roll, bucket, Options), err
		},
		Received: func() []string { return ObjectLines(t, objects()) },
		Outage:   gate,
	}
}

// AWS is the settings of a client that goes through the gate.
func (g *Gate) AWS() awsclient.Config {
	return awsclient.Config{Endpoint: config.URL("http://" + g.Addr().String())}
}

// ObjectLines returns the lines of an archive's objects, oldest first.
func ObjectLines(t *testing.T, objects map[string][]byte) (lines []string) {
	for _, key := range slices.Sorted(maps.Keys(objects)) {
		lines = append(lines, testbed.GzipLines(t, objects[key])...)
	}
	return lines
}
