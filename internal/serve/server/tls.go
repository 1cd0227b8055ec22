package server

import (
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"hotpath/internal/platform/config"
	"hotpath/internal/platform/route"
	"hotpath/internal/serve/certs"
)

// The names that a TLS handshake agrees on.
const (
	protocolHTTP1 = "http/1.1"
	protocolHTTP2 = "h2"
	protocolACME  = "acme-tls/1"
)

// TLSConfig turns on HTTPS.
type TLSConfig struct {
	// Cert is a PEM file with the certificate chain, leaf first. The file is watched, so a renewal needs no reload.
	Cert string `yaml:"cert"`
	// Key is a PEM file with the private key, not encrypted. It may be the same file.
	Key string `yaml:"key"`
	// ACME gets certificates from Let's Encrypt or another ACME authority, in place of Cert and Key.
	ACME *certs.ACMEConfig `yaml:"acme"`
	// HTTP2 offers HTTP/2.
	HTTP2 bool `yaml:"http2"`
	// MinVersion is 1.2 or 1.3.
	MinVersion string `yaml:"min_version"`
	// RedirectListen is a plain HTTP address that answers ACME challenges, and redirects GET and HEAD to HTTPS with 308. Other
	// methods get 400, since some SDKs take a redirect for success.
	RedirectListen string `yaml:"redirect_listen"`
}

// SetDefaults implements config.Defaulter.
func (c *TLSConfig) SetDefaults() { c.HTTP2, c.MinVersion = true, "1.2" }

// Check validates the settings and resolves their paths.
func (c *TLSConfig) Check(at config.Place) {
	config.OneOf(at.Key("min_version"), c.MinVersion, "1.2", "1.3")
	if c.RedirectListen != "" {
		CheckAddress(at.Key("redirect_listen"), c.RedirectListen)
	}
	// These come last, since a problem with the whole group hides any later one within it.
	c.Cert, c.Key = at.Path(c.Cert), at.Path(c.Key)
	switch {
	case c.ACME != nil && c.Cert+c.Key != "":
		at.Failf("has both acme and certificate files; keep one")
	case c.ACME != nil:
		c.ACME.Check(at.Key("acme"))
	case c.Cert == "" || c.Key == "":
		at.Failf("needs both cert and key, or else acme")
	default:
		if _, err := certs.LoadPair(c.Cert, c.Key); err != nil {
			at.Failf("%v", err)
		}
	}
}

// With returns the configuration for listeners that take their certificates from source. Those
// that share it also resume each other's sessions, under keys that it rotates daily.
func (c *TLSConfig) With(source certs.Source) *tls.Config {
	t := &tls.Config{
		GetCertificate: source.GetCertificate,
		MinVersion:     tls.VersionTLS12,
		// These are for TLS 1.2: like all of 1.3, they have forward secrecy and are AEADs.
		CipherSuites: []uint16{
			tls.TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256, tls.TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256,
			tls.TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384, tls.TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384,
			tls.TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305_SHA256, tls.TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305_SHA256,
		},
		// Small records let a browser start on a page early, at a system call each. Half a JSON
		// document is of no use to anyone.
		DynamicRecordSizingDisabled: true,
	}
	if c.MinVersion == "1.3" {
		t.MinVersion = tls.VersionTLS13
	}
	if c.HTTP2 {
		t.NextProtos = append(t.NextProtos, protocolHTTP2)
	}
	t.NextProtos = append(t.NextProtos, protocolHTTP1)
	if c.ACME != nil {
		t.NextProtos = append(t.NextProtos, protocolACME)
	}
	return t
}

// refusePlainHTTP explains a failed handshake to a client that did not speak TLS at all.
func refusePlainHTTP(handshake error) {
	if e, ok := errors.AsType[tls.RecordHeaderError](handshake); ok && e.Conn != nil {
		var w route.Reply
		w.Fail(route.Errorf(http.StatusBadRequest, "https_required", "this port speaks HTTPS; start the URL with https://"))
		_ = writeReply(e.Conn, &w, time.Now(), false, true)
	}
}

// RedirectToHTTPS sends a GET or HEAD to the same URL over HTTPS. A client that named no port is
// sent to none, since it came by port 80 and whatever maps that to us maps 443 as well.
//
// Other methods are refused: some Segment SDKs take a 3xx for success, and would lose every event
// without a word.
func RedirectToHTTPS(port int) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Connection", "close")
		if r.Method != http.MethodGet && r.Method != http.MethodHead {
			route.Errorf(http.StatusBadRequest, "https_required", "only GET and HEAD are redirected; start the URL with https://").Send(w)
			return
		}
		to := url.URL{Scheme: "https", Host: r.Host, Path: r.URL.Path, RawPath: r.URL.RawPath, RawQuery: r.URL.RawQuery}
		if to.Port() != "" {
			to.Host = strings.TrimSuffix(net.JoinHostPort(to.Hostname(), strconv.Itoa(port)), ":443")
		}
		http.Redirect(w, r, to.String(), http.StatusPermanentRedirect)
	})
}
