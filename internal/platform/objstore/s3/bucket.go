// Package s3 keeps objects in an S3 bucket, or in a service that speaks S3's protocol.
//
// The SDK finds the address and the credentials and signs, but the requests are made here. Its own
// GetObject builds a stack of middleware for each call, and adds checksums and a signed
// Accept-Encoding that several compatible services refuse.
package s3

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	sdk "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go/auth"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"hotpath/internal/platform/awsclient"
	"hotpath/internal/platform/config"
	"hotpath/internal/platform/objstore"
)

// A Bucket is an objstore.Reader and an objstore.Writer for the keys below a prefix.
type Bucket struct {
	// base is the bucket's address, ending in a slash.
	base         url.URL
	name, prefix string

	transport       *http.Transport
	credentials     aws.CredentialsProvider
	signer          *v4.Signer
	service, region string

	google bool
	// unconditional is set for a service that ignores or refuses If-None-Match on a write.
	unconditional atomic.Bool
}

// Split returns the bucket of an s3:// URL and all that follows its slash, exactly as written. For
// the URL of one object, Open "s3://"+bucket and Get the rest.
func Split(u config.URL) (bucket, rest string) {
	_, location, _ := strings.Cut(string(u), "://")
	bucket, rest, _ = strings.Cut(location, "/")
	return bucket, rest
}

// CheckURL reports an s3:// URL that Open would refuse.
func CheckURL(at config.Place, u config.URL) {
	if err := checkURL(u); err != nil {
		at.Failf("%v", err)
	}
}

func checkURL(u config.URL) error {
	bucket, rest := Split(u)
	if bucket == "" || strings.ContainsAny(bucket, "@:?#% ") {
		return errors.New("must look like s3://bucket/prefix; a server's address goes in `endpoint`, and credentials in the environment or a profile")
	}
	return objstore.CheckKey(rest + "/x")
}

// Open returns the store at s3://bucket or s3://bucket/prefix. A prefix is a folder: a slash stands
// between it and each key. Open sends nothing.
func Open(ctx context.Context, u config.URL, settings awsclient.Config) (*Bucket, error) {
	if err := checkURL(u); err != nil {
		return nil, fmt.Errorf("url: %w", err)
	}
	loaded, err := settings.Load(ctx)
	if err != nil {
		return nil, err
	}
	name, prefix := Split(u)
	if prefix != "" && !strings.HasSuffix(prefix, "/") {
		prefix += "/"
	}
	b := &Bucket{
		name: name, prefix: prefix, transport: awsclient.Transport(loaded), credentials: loaded.Credentials, service: "s3", region: loaded.Region,
		signer: v4.NewSigner(func(o *v4.SignerOptions) { o.DisableURIPathEscaping = true }),
	}
	if err := b.locate(ctx, name, sdk.NewFromConfig(loaded).Options()); err != nil {
		return nil, fmt.Errorf("cannot work out the address of bucket %q: %w", name, err)
	}
	b.google = strings.HasSuffix(b.base.Hostname(), ".googleapis.com")
	b.unconditional.Store(b.google)
	return b, nil
}

func (b *Bucket) locate(ctx context.Context, name string, o sdk.Options) error {
	custom := o.BaseEndpoint != nil
	endpoint, err := o.EndpointResolverV2.ResolveEndpoint(ctx, sdk.EndpointParameters{
		Bucket: &name, Region: &o.Region, Endpoint: o.BaseEndpoint, ForcePathStyle: &custom,
		UseFIPS:                     new(!custom && o.EndpointOptions.UseFIPSEndpoint == aws.FIPSEndpointStateEnabled),
		UseDualStack:                new(!custom && o.EndpointOptions.UseDualStackEndpoint == aws.DualStackEndpointStateEnabled),
		DisableS3ExpressSessionAuth: new(true),
	})
	if err != nil {
		return err
	}
	b.base = endpoint.URI
	b.base.Path = strings.TrimSuffix(b.base.Path, "/") + "/"
	schemes, _ := auth.GetAuthOptions(&endpoint.Properties)
	for _, scheme := range schemes {
		if service, ok := smithyhttp.GetSigV4SigningName(&scheme.SignerProperties); ok {
			b.service = service
		}
	}
	return nil
}

// SignWith replaces the credentials of the settings. It comes before the first request.
func (b *Bucket) SignWith(credentials aws.CredentialsProvider) { b.credentials = credentials }

// CloseIdleConnections closes those that no request is using. The bucket stays usable.
func (b *Bucket) CloseIdleConnections() { b.transport.CloseIdleConnections() }
