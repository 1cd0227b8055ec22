package admin

import (
	"hotpath/internal/platform/config"
	"hotpath/internal/platform/tlsclient"
	"hotpath/internal/serve/certs"
)

// TLSConfig is the `admin_tls` group.
type TLSConfig struct {
	// Cert is a PEM file with the certificate chain of the admin listener, which then serves only HTTPS. The
	// file is watched, so a renewal needs no reload.
	Cert string `yaml:"cert" reload:"restart"`
	// Key is a PEM file with that certificate's private key.
	Key string `yaml:"key" reload:"restart"`
	// CA is a PEM file of the authorities to trust for the peers' certificates. The default is the system's.
	CA string `yaml:"ca"`
	// ServerName is the name to expect in each peer's certificate. The default is the host in its URL.
	ServerName string `yaml:"server_name"`
}

// Check validates the settings and resolves their paths.
func (c *TLSConfig) Check(at config.Place) {
	c.Cert, c.Key, c.CA = at.Path(c.Cert), at.Path(c.Key), at.Path(c.CA)
	if _, err := tlsclient.Authorities(c.CA); err != nil {
		at.Key("ca").Failf("%v", err)
	}
	if (c.Cert == "") != (c.Key == "") {
		at.Failf("needs both cert and key, or neither")
	} else if c.Cert != "" {
		if _, err := certs.LoadPair(c.Cert, c.Key); err != nil {
			at.Failf("%v", err)
		}
	}
}

// Scheme is that of the listener.
func (c *TLSConfig) Scheme() string {
	if c.Cert != "" {
		return "https"
	}
	return "http"
}
