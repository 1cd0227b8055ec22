package iceberg_test

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/events/sink/iceberg"
	"hotpath/internal/testbed"
)

func TestATokenIsSentAndNeverShown(t *testing.T) {
	r := newRig(t)
	r.Intercept(func(w http.ResponseWriter, request *http.Request, next http.Handler) {
		if login := request.Header.Get("Authorization"); login != "Bearer right-token" {
			http.Error(w, "who is "+login, http.StatusUnauthorized)
			return
		}
		next.ServeHTTP(w, request)
	})
	r.settings.Token = "wrong-token"
	err := r.open("check").Check(t.Context())
	require.ErrorContains(t, err, "401")
	assert.NotContains(t, err.Error(), "wrong-token")
	r.settings.Token = "right-token"
	r.send(r.open("node"), track("a", "u", "01T10:00"))
}

func TestOAuthKeepsItsTokenUntilThatIsRefused(t *testing.T) {
	r := newRig(t)
	var valid, issued atomic.Int64
	r.Intercept(func(w http.ResponseWriter, request *http.Request, next http.Handler) {
		switch {
		case request.URL.Path != "/v1/oauth/tokens" && request.Header.Get("Authorization") == fmt.Sprint("Bearer token-", valid.Load()):
			next.ServeHTTP(w, request)
		case request.FormValue("client_secret") == "right-secret" && request.FormValue("scope") == "catalog":
			valid.Store(issued.Add(1))
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprintf(w, `{"access_token":"token-%d","token_type":"bearer","expires_in":3600}`, valid.Load())
		default:
			http.Error(w, request.Form.Encode(), http.StatusUnauthorized)
		}
	})
	r.settings.OAuth = &iceberg.OAuth{ClientID: "hotpath", ClientSecret: "wrong-secret"}
	err := r.open("check").Check(t.Context())
	require.ErrorContains(t, err, "cannot log in")
	assert.NotContains(t, err.Error(), "wrong-secret")

	r.settings.OAuth.ClientSecret = "right-secret"
	d := r.open("node")
	r.send(d, track("a", "u", "01T10:00"))
	assert.EqualValues(t, 1, issued.Load())
	valid.Store(0)
	r.send(d, track("b", "u", "01T10:00"))
	assert.EqualValues(t, 2, issued.Load())
}

func TestSigV4SignsWhatArrives(t *testing.T) {
	testbed.UseAWSEnv(t)
	r := newRig(t)
	r.Intercept(func(w http.ResponseWriter, request *http.Request, next http.Handler) {
		body, _ := io.ReadAll(request.Body)
		request.Body = io.NopCloser(bytes.NewReader(body))
		again, _ := http.NewRequest(request.Method, "http://"+request.Host+request.RequestURI, bytes.NewReader(body))
		for name, values := range request.Header {
			if strings.Contains(request.Header.Get("Authorization"), strings.ToLower(name)+";") {
				again.Header[name] = values
			}
		}
		again.Header.Set("X-Iceberg-Access-Delegation", request.Header.Get("X-Iceberg-Access-Delegation"))
		at, _ := time.Parse("20060102T150405Z", request.Header.Get("X-Amz-Date"))
		credentials := aws.Credentials{AccessKeyID: testbed.AccessKey, SecretAccessKey: testbed.SecretKey}
		assert.NoError(t, v4.NewSigner().SignHTTP(request.Context(), credentials, again, fmt.Sprintf("%x", sha256.Sum256(body)), "s3tables", testbed.Region, at))
		assert.Equal(t, again.Header.Get("Authorization"), request.Header.Get("Authorization"))
		next.ServeHTTP(w, request)
	})
	r.settings.SigV4 = "s3tables"
	r.send(r.open("node"), track("a", "u", "01T10:00"))
}
