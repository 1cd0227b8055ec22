package certs

import (
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"hotpath/internal/platform/config"
)

const rereadEvery = time.Second

// Files is a [Source] that follows a certificate file and its key file.
type Files struct {
	current atomic.Pointer[tls.Certificate]
	stop    context.CancelFunc
	done    sync.WaitGroup
}

// LoadPair reads a PEM certificate chain and its private key.
func LoadPair(certFile, keyFile string) (*tls.Certificate, error) {
	cert, err := config.ReadFile(certFile)
	if err != nil {
		return nil, err
	}
	key, err := config.ReadFile(keyFile)
	if err != nil {
		return nil, err
	}
	pair, err := tls.X509KeyPair(cert, key)
	if err != nil {
		return nil, fmt.Errorf("%s and %s are not a PEM certificate and its unencrypted key: %w", certFile, keyFile, err)
	}
	return &pair, nil
}

// WatchFiles loads the pair, and from then on takes up any other valid pair that the files hold.
// It goes by their contents, so it does not matter how they are replaced.
func WatchFiles(certFile, keyFile string, log *slog.Logger, r prometheus.Registerer) (*Files, error) {
	pair, err := LoadPair(certFile, keyFile)
	if err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(context.Background())
	f := &Files{stop: stop}
	f.use(pair, log)
	failures := register(r, func() time.Time { return f.current.Load().Leaf.NotAfter })
	f.done.Go(func() {
		failedInARow := 0
		for ticks := time.Tick(rereadEvery); ; {
			select {
			case <-ctx.Done():
				return
			case <-ticks:
			}
			pair, err := LoadPair(certFile, keyFile)
			if err != nil {
				// Two files cannot be replaced at once, so a single failure is no news.
				failedInARow++
				if failedInARow == 2 {
					failures.Inc()
					log.Error("cannot reload the certificate; the old one stays", "error", err)
				}
				continue
			}
			failedInARow = 0
			if !slices.EqualFunc(pair.Certificate, f.current.Load().Certificate, slices.Equal) {
				f.use(pair, log)
			}
		}
	})
	return f, nil
}

func (f *Files) use(pair *tls.Certificate, log *slog.Logger) {
	f.current.Store(pair)
	log = log.With("names", pair.Leaf.DNSNames, "expires", pair.Leaf.NotAfter)
	if time.Now().After(pair.Leaf.NotAfter) {
		log.Warn("loaded a certificate that has expired")
	} else {
		log.Info("loaded a certificate")
	}
}

// GetCertificate implements [Source].
func (f *Files) GetCertificate(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	return f.current.Load(), nil
}

// Close implements [Source].
func (f *Files) Close() {
	f.stop()
	f.done.Wait()
}
