package certs

import (
	"net/mail"
	"strings"

	"github.com/caddyserver/certmagic"
	"golang.org/x/net/idna"

	"hotpath/internal/platform/config"
	"hotpath/internal/platform/tlsclient"
)

// ACMEConfig is the `tls.acme` group of settings.
type ACMEConfig struct {
	// Domains are the names to get certificates for. There must be one, and none may be a wildcard.
	Domains []string `yaml:"domains"`
	// Email is the account's contact address.
	Email string `yaml:"email"`
	// Directory is the authority's directory URL.
	Directory config.URL `yaml:"directory"`
	// DirectoryCA names a PEM file of the roots to trust at Directory, for a private authority.
	DirectoryCA string `yaml:"directory_ca"`
	// EABKeyID is the id of an external account, which some authorities ask for.
	EABKeyID string `yaml:"eab_key_id"`
	// EABKey is that account's key, in base64url.
	EABKey config.Secret `yaml:"eab_key"`
}

// SetDefaults implements config.Defaulter.
func (c *ACMEConfig) SetDefaults() { c.Directory = certmagic.LetsEncryptProductionCA }

// Check validates the settings, resolves their paths and puts the domains in their ASCII form.
func (c *ACMEConfig) Check(at config.Place) {
	if len(c.Domains) == 0 {
		at.Key("domains").Failf("must list the names to get certificates for, such as [live.example.com]")
	}
	for i, domain := range c.Domains {
		ascii, err := idna.Lookup.ToASCII(strings.TrimSuffix(domain, "."))
		switch {
		case strings.Contains(domain, "*"):
			at.Key("domains").Index(i).Failf("%q is a wildcard, which needs a DNS challenge; list each name, or use tls.cert and tls.key", domain)
		case err != nil || !certmagic.SubjectQualifiesForCert(ascii) || certmagic.SubjectIsIP(ascii):
			at.Key("domains").Index(i).Failf("%q must be a host name with no scheme or port, such as live.example.com", domain)
		}
		c.Domains[i] = ascii
	}
	if address, err := mail.ParseAddress(c.Email); c.Email != "" && (err != nil || address.Address != c.Email) {
		at.Key("email").Failf("%q must be an address, such as ops@example.com", c.Email)
	}
	at.Key("directory").CheckURL(c.Directory, "https")
	c.DirectoryCA = at.Path(c.DirectoryCA)
	if _, err := tlsclient.Authorities(c.DirectoryCA); err != nil {
		at.Key("directory_ca").Failf("%v", err)
	}
	if (c.EABKeyID == "") != (c.EABKey == "") {
		at.Failf("eab_key_id and eab_key must be set together")
	}
}
