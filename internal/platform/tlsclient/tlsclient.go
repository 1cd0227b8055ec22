// Package tlsclient has the TLS settings for connections that Hotpath makes.
package tlsclient

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"time"

	"hotpath/internal/platform/config"
)

// DialTimeout covers a connection and its handshake.
const DialTimeout = 5 * time.Second

// Config is a `tls` group. Its zero value trusts the system's authorities.
type Config struct {
	// CA is a PEM file of the authorities to trust, in place of the system's.
	CA string `yaml:"ca"`
	// Cert is a PEM file with a client certificate. It is read again for each connection, so a renewal needs no
	// restart.
	Cert string `yaml:"cert"`
	// Key is a PEM file with the private key of Cert.
	Key string `yaml:"key"`
	// ServerName is the name to expect in the server's certificate. The default is the host that is dialled.
	ServerName string `yaml:"server_name"`
}

// Check validates the settings and their files.
func (c *Config) Check(at config.Place) {
	c.CA, c.Cert, c.Key = at.Path(c.CA), at.Path(c.Cert), at.Path(c.Key)
	if (c.Cert == "") != (c.Key == "") {
		at.Failf("needs both cert and key, or neither")
	} else if _, err := c.Load(); err != nil {
		at.Failf("%v", err)
	}
}

// Dial makes a TLS connection. It reads the files each time, so a renewed certificate needs no restart.
func (c *Config) Dial(ctx context.Context, network, address string) (net.Conn, error) {
	loaded, err := c.Load()
	if err != nil {
		return nil, err
	}
	dialer := tls.Dialer{NetDialer: &net.Dialer{Timeout: DialTimeout}, Config: loaded}
	return dialer.DialContext(ctx, network, address)
}

// Load reads the files, for a protocol that starts TLS in its own way.
func (c *Config) Load() (*tls.Config, error) {
	authorities, err := Authorities(c.CA)
	if err != nil {
		return nil, fmt.Errorf("cannot read the ca: %w", err)
	}
	loaded := &tls.Config{ServerName: c.ServerName, RootCAs: authorities}
	if c.Cert != "" {
		pair, err := tls.LoadX509KeyPair(c.Cert, c.Key)
		if err != nil {
			return nil, fmt.Errorf("cannot load the client's cert and key: %w", err)
		}
		loaded.Certificates = []tls.Certificate{pair}
	}
	return loaded, nil
}

// Authorities reads the certificates to trust from a PEM file. For no file it returns nil, which
// stands for those of the system.
func Authorities(file string) (*x509.CertPool, error) {
	if file == "" {
		return nil, nil
	}
	text, err := config.ReadFile(file)
	if err != nil {
		return nil, err
	}
	pool := x509.NewCertPool()
	if !pool.AppendCertsFromPEM(text) {
		return nil, fmt.Errorf("%s holds no PEM certificate", file)
	}
	return pool, nil
}
