package iceberg

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/oauth2/clientcredentials"

	"hotpath/internal/events/sink"
	"hotpath/internal/events/sink/iceberg/catalog"
	"hotpath/internal/events/sink/iceberg/icetable"
	"hotpath/internal/platform/awsclient"
	"hotpath/internal/platform/config"
	"hotpath/internal/platform/post"
	"hotpath/internal/platform/tlsclient"
)

// Config has the settings of an iceberg:// or iceberg+http:// sink.
type Config struct {
	// Warehouse is what the catalog calls the place of its tables: an account id for Glue, a table
	// bucket's ARN for S3 Tables, or a name. Many catalogs need none.
	Warehouse string `yaml:"warehouse"`
	// Location is where the table goes if Hotpath has to make it, such as s3://lake/events. By default
	// the catalog chooses.
	Location string `yaml:"location"`

	// Token logs in to the catalog with a bearer token. Give at most one of `token`, `oauth` and `sigv4`.
	Token config.Secret `yaml:"token"`
	// OAuth logs in to the catalog with client credentials.
	OAuth *OAuth `yaml:"oauth"`
	// SigV4 logs in to the catalog with AWS credentials, and names the service to sign for. For the
	// hosts of Glue and S3 Tables it is glue or s3tables by default.
	SigV4 string `yaml:"sigv4"`
	// TLS is for a catalog with a private authority, or one that asks for a client certificate.
	TLS *tlsclient.Config `yaml:"tls"`

	// VendedCredentials asks the catalog for credentials to the table's bucket. If it gives none, or this is false,
	// Hotpath uses its own AWS credentials.
	VendedCredentials bool `yaml:"vended_credentials"`
	// AWS is for the table's bucket, and for SigV4.
	AWS awsclient.Config `yaml:",inline"`

	// RollAge is how long events are gathered for one commit, up to 1h.
	RollAge time.Duration `yaml:"roll_age"`
	// RollSize commits sooner, once the events come to this much as JSON. It is from 1KiB to 1GiB.
	RollSize config.Size `yaml:"roll_size"`
	// Timeout limits each request to the catalog, from 100ms to 10m.
	Timeout time.Duration `yaml:"timeout"`
}

// OAuth is a login by OAuth's client credentials.
type OAuth struct {
	// ClientID is the id of Hotpath's client at the catalog.
	ClientID string `yaml:"client_id"`
	// ClientSecret is that client's secret.
	ClientSecret config.Secret `yaml:"client_secret"`
	// TokenURL is where tokens come from. By default it is the catalog's /v1/oauth/tokens.
	TokenURL config.URL `yaml:"token_url"`
	// Scope is what the token is asked for, with spaces between several. The default is `catalog`.
	Scope string `yaml:"scope"`
}

// SetDefaults implements config.Defaulter.
func (c *Config) SetDefaults() {
	c.VendedCredentials, c.RollAge, c.RollSize, c.Timeout = true, 5*time.Minute, 64*config.MiB, 30*time.Second
}

// Check implements sink.BackEnd.
func (c *Config) Check(at config.Place, scope sink.Scope) {
	if _, err := parseAddress(scope.URL); err != nil {
		at.Key("url").Failf("%v", err)
	}
	if place := icetable.Canonical(c.Location); place != "" && !strings.HasPrefix(place, "s3://") && !strings.HasPrefix(place, "/") {
		at.Key("location").Failf("must look like s3://bucket/prefix or file:///path")
	}
	if logins := slices.DeleteFunc([]bool{c.Token != "", c.OAuth != nil, c.SigV4 != ""}, func(isSet bool) bool { return !isSet }); len(logins) > 1 {
		at.Failf("has more than one login; keep one of token, oauth and sigv4")
	}
	if c.OAuth != nil {
		c.OAuth.check(at.Key("oauth"))
	}
	if c.SigV4 != "" {
		at.Key("sigv4").CheckName(c.SigV4, nil)
	}
	if c.TLS != nil {
		c.TLS.Check(at.Key("tls"))
		if scope.URL.Scheme() != secureScheme {
			at.Key("tls").Failf("is for iceberg://, and iceberg+http:// has no TLS")
		}
	}
	c.AWS.Check(at)
	config.Between(at.Key("roll_age"), c.RollAge, time.Millisecond, time.Hour)
	config.Between(at.Key("roll_size"), c.RollSize, config.KiB, config.GiB)
	config.Between(at.Key("timeout"), c.Timeout, 100*time.Millisecond, 10*time.Minute)
}

func (o *OAuth) check(at config.Place) {
	if o.ClientID == "" || o.ClientSecret == "" {
		at.Failf("needs both client_id and client_secret")
	}
	if err := post.CheckURL(o.TokenURL); o.TokenURL != "" && err != nil {
		at.Key("token_url").Failf("%v", err)
	}
}

// Traits implements sink.BackEnd.
func (*Config) Traits() sink.Traits { return sink.Traits{SlowCommits: true} }

const secureScheme = "iceberg"

func parseAddress(u config.URL) (catalog.Address, error) {
	parsed, err := u.Parse()
	if err != nil {
		return catalog.Address{}, err
	}
	if parsed.User != nil || parsed.RawQuery != "" || parsed.Fragment != "" {
		return catalog.Address{}, errors.New("must have no user, password or query; see the settings token, oauth and warehouse")
	}
	errShape := errors.New("must look like iceberg://host/namespace/table, with any path of the catalog's own before the namespace")
	parts := strings.Split(strings.Trim(parsed.EscapedPath(), "/"), "/")
	if parsed.Hostname() == "" || len(parts) < 2 {
		return catalog.Address{}, errShape
	}
	own, names := parts[:len(parts)-2], parts[len(parts)-2:]
	namespace, _ := url.PathUnescape(names[0]) // Parse has checked the escapes.
	name, _ := url.PathUnescape(names[1])
	address := catalog.Address{Server: "http://" + parsed.Host, Namespace: strings.Split(namespace, "."), Name: name}
	if u.Scheme() == secureScheme {
		address.Server = "https://" + parsed.Host
	}
	address.Server = strings.Join(slices.Insert(own, 0, address.Server), "/")
	if slices.Contains(address.Namespace, "") {
		return catalog.Address{}, errShape
	}
	return address, nil
}

// OpenTable touches no network.
func (c *Config) OpenTable(ctx context.Context, u config.URL) (*icetable.Table, error) {
	address, err := parseAddress(u)
	if err != nil {
		return nil, err
	}
	o := catalog.Options{
		Address: address, Warehouse: c.Warehouse, Vended: c.VendedCredentials,
		HTTP: post.NewHTTPClient(c.TLS), Timeout: c.Timeout, Secrets: sink.NewSecrets(string(c.Token)),
	}
	aws := c.AWS
	service, region := awsServiceOf(address.Server)
	switch {
	case c.Token != "":
		o.Login = catalog.Token(c.Token)
	case c.OAuth != nil:
		o.Secrets = sink.NewSecrets(string(c.OAuth.ClientSecret))
		o.Login = &catalog.OAuth{HTTP: o.HTTP, Config: clientcredentials.Config{
			ClientID: c.OAuth.ClientID, ClientSecret: string(c.OAuth.ClientSecret), Scopes: strings.Fields(cmp.Or(c.OAuth.Scope, "catalog")),
			TokenURL: cmp.Or(string(c.OAuth.TokenURL), address.Server+"/v1/oauth/tokens"),
		}}
	case c.SigV4 != "" || service != "":
		aws.Region = cmp.Or(aws.Region, region)
		loaded, err := aws.Load(ctx)
		if err != nil {
			return nil, err
		}
		o.Login = &catalog.SigV4{Credentials: loaded.Credentials, Service: cmp.Or(c.SigV4, service), Region: cmp.Or(region, loaded.Region)}
	}
	// Glue, through which Athena reads S3 Tables, supports no capital in their columns' names.
	isInS3Tables := strings.Contains(c.Warehouse, ":s3tables")
	return icetable.New(catalog.New(o), icetable.Blueprint{Location: c.Location, LowerCase: isInS3Tables}, aws), nil
}

// awsServiceOf returns "" for a catalog that is not AWS's own.
func awsServiceOf(server string) (service, region string) {
	match := regexp.MustCompile(`^https://(glue|s3tables)\.([a-z0-9-]+)\.amazonaws\.com(?:\.cn)?(?:/|$)`).FindStringSubmatch(server)
	if match == nil {
		return "", ""
	}
	return match[1], match[2]
}
