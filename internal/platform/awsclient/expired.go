package awsclient

import (
	"context"
	"errors"
	"regexp"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials/processcreds"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/middleware"
	smithyhttp "github.com/aws/smithy-go/transport/http"
)

// Invalidate has a provider fetch new credentials in place of those that a service found expired.
func Invalidate(provider aws.CredentialsProvider, rejected aws.Credentials) {
	if cache, ok := provider.(interface{ InvalidateCredentials(aws.Credentials) }); ok {
		cache.InvalidateCredentials(rejected)
	}
}

// InvalidateCredentials is what the SDK looks for on a provider, so a wrapper has to pass it on.
func (d discreet) InvalidateCredentials(rejected aws.Credentials) {
	// The cache does nothing of the kind for a credential_process.
	cache, ok := d.CredentialsProvider.(*aws.CredentialsCache)
	if ok && cache.IsCredentialsProvider(new(processcreds.Provider)) {
		cache.Invalidate()
	}
	Invalidate(d.CredentialsProvider, rejected)
}

var accessKeyInHeader = regexp.MustCompile(`Credential=([^/]+)/`)

// invalidateWhenExpired is an option for a client. The SDK's Kinesis client would go on signing with
// credentials that the service has found expired, until the time that they claim to last.
func invalidateWhenExpired(provider aws.CredentialsProvider) func(*middleware.Stack) error {
	watch := func(ctx context.Context, in middleware.DeserializeInput, next middleware.DeserializeHandler) (middleware.DeserializeOutput, middleware.Metadata, error) {
		out, metadata, err := next.HandleDeserialize(ctx, in)
		refusal, refused := errors.AsType[smithy.APIError](err)
		if refused && strings.HasPrefix(refusal.ErrorCode(), "ExpiredToken") {
			signature := in.Request.(*smithyhttp.Request).Header.Get("Authorization")
			if key := accessKeyInHeader.FindStringSubmatch(signature); key != nil {
				Invalidate(provider, aws.Credentials{AccessKeyID: key[1]})
			}
		}
		return out, metadata, err
	}
	return func(stack *middleware.Stack) error {
		return stack.Deserialize.Add(middleware.DeserializeMiddlewareFunc("InvalidateWhenExpired", watch), middleware.Before)
	}
}
