package catalog

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"
)

// A Login says who sends a request. It is safe for concurrent use.
type Login interface {
	authorize(request *http.Request, body []byte) error
	// forget drops what the catalog has refused, and reports whether a second try would differ.
	forget() bool
}

// A Token is a [Login] by a fixed bearer token.
type Token string

func (t Token) authorize(request *http.Request, _ []byte) error {
	request.Header.Set("Authorization", "Bearer "+string(t))
	return nil
}

func (Token) forget() bool { return false }

// OAuth is a [Login] by OAuth's client credentials.
type OAuth struct {
	clientcredentials.Config
	HTTP  *http.Client
	token atomic.Pointer[oauth2.Token]
}

func (o *OAuth) authorize(request *http.Request, _ []byte) (err error) {
	token := o.token.Load()
	if !token.Valid() {
		token, err = o.Token(context.WithValue(request.Context(), oauth2.HTTPClient, o.HTTP))
		if refused, ok := errors.AsType[*oauth2.RetrieveError](err); ok { // Its body may echo the request.
			return fmt.Errorf("OAuth's server answered %d %.60q", refused.Response.StatusCode, refused.ErrorCode)
		}
		if err != nil {
			return err
		}
		o.token.Store(token)
	}
	return Token(token.AccessToken).authorize(request, nil)
}

func (o *OAuth) forget() bool {
	o.token.Store(nil)
	return true
}

// SigV4 is a [Login] by AWS's signature.
type SigV4 struct {
	Credentials     aws.CredentialsProvider
	Service, Region string
}

func (s *SigV4) authorize(request *http.Request, body []byte) error {
	credentials, err := s.Credentials.Retrieve(request.Context())
	if err != nil {
		return fmt.Errorf("no AWS credentials: %w", err)
	}
	sum := sha256.Sum256(body)
	hash := hex.EncodeToString(sum[:])
	request.Header.Set("X-Amz-Content-Sha256", hash)
	return v4.NewSigner().SignHTTP(request.Context(), credentials, request, hash, s.Service, s.Region, time.Now())
}

func (*SigV4) forget() bool { return false }
