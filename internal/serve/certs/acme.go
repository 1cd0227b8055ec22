package certs

import (
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"slices"
	"time"

	"github.com/caddyserver/certmagic"
	"github.com/mholt/acmez/v3/acme"
	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/zap"

	"hotpath/internal/platform/tlsclient"
)

// ACME is a [Source] that obtains and renews its certificates by itself.
type ACME struct {
	domains []string
	cache   *certmagic.Cache
	magic   *certmagic.Config
	issuer  *certmagic.ACMEIssuer
	running context.Context
	stop    context.CancelFunc
}

// NewACME returns a source that keeps its account and certificates in dir. It has none to offer,
// and contacts nobody, until Manage.
func NewACME(c *ACMEConfig, dir string, log *slog.Logger, r prometheus.Registerer) (*ACME, error) {
	roots, err := tlsclient.Authorities(c.DirectoryCA)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("cannot keep certificates in data_dir: %w", err)
	}
	a := &ACME{domains: c.Domains}
	a.running, a.stop = context.WithCancel(context.Background())
	logger := zap.New(slogCore{log, a.running})
	a.cache = certmagic.NewCache(certmagic.CacheOptions{
		Logger:           logger,
		GetConfigForCert: func(certmagic.Certificate) (*certmagic.Config, error) { return a.magic, nil },
	})
	failures := register(r, a.expiry)
	a.magic = certmagic.New(a.cache, certmagic.Config{
		Logger:  logger,
		Storage: &certmagic.FileStorage{Path: dir},
		// Health checks come by address, with no name or with one that is not ours.
		DefaultServerName:  c.Domains[0],
		FallbackServerName: c.Domains[0],
		// So the directory is the only server that we ever contact.
		OCSP:           certmagic.OCSPConfig{DisableStapling: true},
		ShouldEmitFunc: func(event string) bool { return event != "tls_get_certificate" },
		OnEvent: func(_ context.Context, event string, data map[string]any) error {
			switch event {
			case "cert_failed":
				failures.Inc()
			case "cert_obtained":
				log.Info("obtained a certificate", "name", data["identifier"])
			}
			return nil
		},
	})
	template := certmagic.ACMEIssuer{CA: string(c.Directory), Email: c.Email, Agreed: true, TrustedRoots: roots, Logger: logger}
	if c.EABKeyID != "" {
		template.ExternalAccount = &acme.EAB{KeyID: c.EABKeyID, MACKey: string(c.EABKey)}
	}
	a.issuer = certmagic.NewACMEIssuer(a.magic, template)
	a.magic.Issuers = []certmagic.Issuer{a.issuer}
	return a, nil
}

// Manage loads the stored certificates, and obtains and renews in the background. The listeners
// must be serving by now: secure with GetCertificate and plain, if not nil, with AnswerChallenges.
func (a *ACME) Manage(secure, plain *net.TCPAddr) error {
	// For each challenge the library binds a port of its own, unless it finds that one is taken.
	a.issuer.AltTLSALPNPort = secure.Port
	if !secure.IP.IsUnspecified() {
		a.issuer.ListenHost = secure.IP.String()
	}
	if plain != nil {
		a.issuer.AltHTTPPort = plain.Port
	} else {
		a.issuer.DisableHTTPChallenge = true
	}
	// ManageAsync leaves a certificate alone if it is cached, and the cache renews it. Caching here
	// means that a restarted server has its certificates by the time it says that it is ready.
	missing := slices.DeleteFunc(slices.Clone(a.domains), func(domain string) bool {
		cert, err := a.magic.CacheManagedCertificate(a.running, domain)
		if err == nil && cert.NeedsRenewal(a.magic) {
			a.cache.Remove([]string{cert.Hash()}) // Or its renewal would wait for the cache's next round.
			return false
		}
		return err == nil
	})
	return a.magic.ManageAsync(a.running, missing)
}

// AnswerChallenges answers the authority's requests over plain HTTP, and passes the rest to next.
func (a *ACME) AnswerChallenges(next http.Handler) http.Handler {
	return a.issuer.HTTPChallengeHandler(next)
}

// GetCertificate implements [Source]. It also answers the authority's challenges over TLS.
func (a *ACME) GetCertificate(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
	return a.magic.GetCertificate(hello)
}

func (a *ACME) expiry() time.Time {
	ends := make([]time.Time, len(a.domains))
	for i, domain := range a.domains {
		for _, cert := range a.cache.AllMatchingCertificates(domain) {
			if cert.Leaf.NotAfter.After(ends[i]) {
				ends[i] = cert.Leaf.NotAfter
			}
		}
	}
	return slices.MinFunc(ends, time.Time.Compare)
}

// Close implements [Source].
func (a *ACME) Close() {
	a.stop()
	a.cache.Stop()
	// A lock left by an order in progress would hold up the next process.
	certmagic.CleanUpOwnLocks(context.Background(), a.magic.Logger)
}
