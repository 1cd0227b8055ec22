package certs_test

import (
	"log/slog"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/serve/certs"
	"hotpath/internal/testbed"
)

func TestTheOldCertificateStaysUntilTheFilesHoldAValidNewPair(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		old, renewed := testbed.WriteCert(t, t.TempDir()), testbed.WriteCert(t, t.TempDir())
		var log strings.Builder
		registry := prometheus.NewRegistry()
		files, err := certs.WatchFiles(old.CertFile, old.KeyFile, slog.New(slog.NewTextHandler(&log, nil)), registry)
		require.NoError(t, err)
		defer files.Close()
		servedAfter := func(d time.Duration) []byte {
			time.Sleep(d)
			synctest.Wait()
			cert, err := files.GetCertificate(nil)
			require.NoError(t, err)
			return cert.Leaf.Raw
		}

		require.NoError(t, os.Rename(renewed.CertFile, old.CertFile))
		assert.Equal(t, old.Leaf.Raw, servedAfter(time.Second))
		require.NoError(t, os.Rename(renewed.KeyFile, old.KeyFile))
		assert.Equal(t, renewed.Leaf.Raw, servedAfter(time.Second))

		require.NoError(t, os.Remove(old.KeyFile))
		assert.Equal(t, renewed.Leaf.Raw, servedAfter(time.Minute))
		assert.Equal(t, 1, strings.Count(log.String(), "cannot reload"), "only the fault that lasts is logged, and once")

		metrics, err := registry.Gather()
		require.NoError(t, err)
		assert.EqualValues(t, renewed.Leaf.NotAfter.Unix(), metrics[0].Metric[0].Gauge.GetValue())
		assert.EqualValues(t, 1, metrics[1].Metric[0].Counter.GetValue())
	})
}

func TestAPairMayBeOneFileSavedOnWindows(t *testing.T) {
	cert := testbed.WriteCert(t, t.TempDir())
	chain, err := os.ReadFile(cert.CertFile)
	require.NoError(t, err)
	key, err := os.ReadFile(cert.KeyFile)
	require.NoError(t, err)
	text := "\ufeff" + strings.ReplaceAll(string(chain)+string(key), "\n", "\r\n")
	both := testbed.WriteFile(t, t.TempDir(), "both.pem", text)

	pair, err := certs.LoadPair(both, both)

	require.NoError(t, err)
	assert.Equal(t, cert.Leaf.Raw, pair.Leaf.Raw)
}
