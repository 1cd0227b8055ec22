// Package awsclient has the settings and the HTTP transport that every AWS client shares.
package awsclient

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	awsconfig "github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/smithy-go/logging"

	"hotpath/internal/platform/config"
)

// MaxConnections is how many connections a client has to one host at most, idle or busy.
const MaxConnections = 4096

// Config says where a service is and whose credentials to use. Embed it with `yaml:",inline"`.
type Config struct {
	// Endpoint is the URL of a compatible service, such as MinIO or R2, in place of AWS's own address.
	Endpoint config.URL `yaml:"endpoint"`
	// Region is the AWS region. The default is that of the AWS environment or, with an `endpoint` and none there,
	// us-east-1.
	Region string `yaml:"region"`
	// Profile names a section of the shared AWS files, and wins over keys in the environment.
	Profile string `yaml:"profile"`

	// Credentials changes with the variables and shared files that the SDK reads.
	Credentials config.Fingerprint `diff:"aws_credentials"`
}

// Check validates the settings. at is the group that holds them.
func (c *Config) Check(at config.Place) {
	c.Credentials = CredentialsFingerprint()
	if c.Endpoint != "" {
		at := at.Key("endpoint")
		at.CheckURL(c.Endpoint, "http", "https")
		if u, err := c.Endpoint.Parse(); err != nil {
			at.Failf("%v", err)
		} else if u.Hostname() == "" || u.User != nil || u.RawQuery != "" || u.Fragment != "" {
			at.Failf("%q must have a host and no user, password or query; credentials come from the environment or a profile", c.Endpoint)
		}
	}
	if c.Region != "" {
		at.Key("region").CheckName(c.Region, nil)
	}
}

// CredentialsFingerprint changes with the variables and shared files that the SDK reads.
func CredentialsFingerprint() config.Fingerprint {
	texts := slices.DeleteFunc(os.Environ(), func(variable string) bool { return !strings.HasPrefix(variable, "AWS_") })
	slices.Sort(texts)
	for _, name := range []string{
		cmp.Or(os.Getenv("AWS_SHARED_CREDENTIALS_FILE"), awsconfig.DefaultSharedCredentialsFilename()),
		cmp.Or(os.Getenv("AWS_CONFIG_FILE"), awsconfig.DefaultSharedConfigFilename()),
	} {
		text, _ := config.ReadFile(name) // Most hosts have neither.
		texts = append(texts, string(text))
	}
	return config.FingerprintOf(texts...)
}

// Load returns a configuration with the SDK's usual chain of credentials. It reads only the
// environment and the shared files: credentials are fetched by the first request. Clients made from
// it try each request once, and leave both retries and time limits to their callers.
func (c *Config) Load(ctx context.Context) (aws.Config, error) {
	loaded, err := awsconfig.LoadDefaultConfig(ctx,
		awsconfig.WithRegion(c.Region),
		awsconfig.WithSharedConfigProfile(c.Profile),
		awsconfig.WithHTTPClient(httpClient()),
		awsconfig.WithLogger(logging.Nop{}),
		// The mode "auto" would ask the instance metadata service right here.
		awsconfig.WithDefaultsMode(aws.DefaultsModeLegacy),
	)
	if err != nil {
		return aws.Config{}, fmt.Errorf("cannot load the AWS settings: %w", err)
	}
	// Set only now, so that the clients which fetch credentials keep their retries and addresses.
	loaded.Retryer, loaded.RetryMaxAttempts = func() aws.Retryer { return aws.NopRetryer{} }, 0
	loaded.Credentials = discreet{loaded.Credentials}
	loaded.APIOptions = append(loaded.APIOptions, invalidateWhenExpired(loaded.Credentials))
	if c.Endpoint != "" {
		loaded.BaseEndpoint = new(string(c.Endpoint))
		// A client prefers a variable such as AWS_ENDPOINT_URL_S3 to BaseEndpoint if it finds one here.
		loaded.ConfigSources = nil
	}
	if loaded.Region == "" {
		if c.Endpoint == "" && loaded.BaseEndpoint == nil {
			return aws.Config{}, errors.New("no AWS region is known; set `region` or AWS_REGION")
		}
		loaded.Region = "us-east-1" // A signature needs one, and this is what compatible servers expect.
	}
	return loaded, nil
}

// discreet keeps secrets out of a provider's errors, which reach logs and fetch's callers. When the
// SDK cannot parse what a credential_process printed, it quotes all of it.
type discreet struct{ aws.CredentialsProvider }

func (d discreet) Retrieve(ctx context.Context) (aws.Credentials, error) {
	credentials, err := d.CredentialsProvider.Retrieve(ctx)
	if err != nil && strings.Contains(err.Error(), "parse failed of process output") {
		err = errors.New("the profile's credential_process must print credentials as JSON, and nothing else")
	}
	return credentials, err
}

// Transport returns a new transport like that of a configuration from Load, with any certificates
// that AWS_CA_BUNDLE adds.
func Transport(loaded aws.Config) *http.Transport {
	return loaded.HTTPClient.(*awshttp.BuildableClient).GetTransport()
}

func httpClient() *awshttp.BuildableClient {
	return awshttp.NewBuildableClient().
		WithDialerOptions(func(d *net.Dialer) { d.Timeout = 5 * time.Second }).
		WithTransportOptions(func(t *http.Transport) {
			// With the SDK's ten idle connections, most of a burst would pay for a handshake.
			t.MaxIdleConns, t.MaxIdleConnsPerHost, t.MaxConnsPerHost = MaxConnections, MaxConnections, MaxConnections
			t.IdleConnTimeout = 20 * time.Second
			t.ReadBufferSize = 16 << 10
			t.DisableCompression = true
			// Over HTTP/2 a second attempt would share the connection that stalled the first.
			t.Protocols = new(http.Protocols)
			t.Protocols.SetHTTP1(true)
			t.TLSClientConfig.NextProtos = nil
		})
}
