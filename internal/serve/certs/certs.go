// Package certs keeps the listeners' certificate current, from files or from an ACME authority.
package certs

import (
	"crypto/tls"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

// A Source has the certificate for each handshake.
type Source interface {
	GetCertificate(*tls.ClientHelloInfo) (*tls.Certificate, error)
	// Close stops looking for new certificates.
	Close()
}

// register adds a source's metrics, and returns its count of failures. expiry is the zero time
// while a certificate is missing.
func register(r prometheus.Registerer, expiry func() time.Time) prometheus.Counter {
	auto := promauto.With(r)
	auto.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "hotpath_tls_certificate_expiry_timestamp_seconds",
		Help: "When the first of the certificates in use expires; 0 while one is missing.",
	}, func() float64 { return float64(max(0, expiry().Unix())) })
	return auto.NewCounter(prometheus.CounterOpts{
		Name: "hotpath_tls_certificate_failures_total", Help: "Failures to load, obtain or renew a certificate.",
	})
}
