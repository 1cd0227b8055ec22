//go:build integration

package lake

import (
	"crypto/rand"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"hotpath/internal/events/sink"
	"hotpath/internal/events/sink/archive"
	"hotpath/internal/events/sink/archive/rewrite"
	"hotpath/internal/events/sink/sinktest"
	"hotpath/internal/platform/config"
	"hotpath/internal/platform/objstore/s3"
	"hotpath/internal/testbed"
)

func TestParquetBucketConforms(t *testing.T) {
	testbed.UseAWSEnv(t)
	m := testbed.StartMinIO(t, "lake")
	sinktest.Run(t, sinktest.Kind{Once: true, Columns: true, New: func(t *testing.T, _ bool) sinktest.Destination {
		prefix := rand.Text()
		gate := sinktest.NewGate(t).To(strings.TrimPrefix(m.URL, "http://"))
		pruned, err := s3.Open(t.Context(), config.URL("s3://lake/"+prefix), gate.AWS())
		require.NoError(t, err)
		return sinktest.Destination{
			Pruner: rewrite.Pruner{Archive: &rewrite.Archive{Store: pruned.Store()}},
			Open: func() (sink.Sink, error) {
				bucket, err := s3.Open(t.Context(), config.URL("s3://lake/"+prefix), gate.AWS())
				return archive.New(sinktest.ParquetRoll, bucket, sinktest.Options), err
			},
			Received: func() (lines []string) {
				for key, object := range m.Objects(prefix) {
					if !strings.Contains(key, ".rewrite/") {
						lines = append(lines, sinktest.ParquetLines(t, object)...)
					}
				}
				return lines
			},
			Outage: gate,
		}
	}})
}
