package s3

import (
	"crypto/tls"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/platform/awsclient"
	"hotpath/internal/platform/config"
	"hotpath/internal/platform/objstore"
	"hotpath/internal/testbed"
)

var plain = objstore.GetOptions{MaxSize: 100}

// fake returns s3://bucket/pre on a server that answers with handler. What real servers make of the
// requests is tested against MinIO, under integration/fetch.
func fake(t *testing.T, handler http.HandlerFunc) *Bucket {
	testbed.UseAWSEnv(t)
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	b, err := Open(t.Context(), "s3://bucket/pre", awsclient.Config{Endpoint: config.URL(server.URL)})
	require.NoError(t, err)
	return b
}

func refuse(w http.ResponseWriter, status int, code, details string) {
	w.WriteHeader(status)
	fmt.Fprintf(w, "<Error><Code>%s</Code><Message>No.</Message><Details>%s</Details><StringToSign>secret</StringToSign></Error>", code, details)
}

func TestABucketsAddressFollowsItsSettings(t *testing.T) {
	testbed.UseAWSEnv(t)
	t.Setenv("AWS_ENDPOINT_URL", "")
	for _, c := range []struct {
		url      config.URL
		settings awsclient.Config
		want     string
	}{
		{"s3://plain", awsclient.Config{Region: "eu-west-1"}, "https://plain.s3.eu-west-1.amazonaws.com/"},
		{"s3://with.dots/a/", awsclient.Config{}, "https://s3.us-east-1.amazonaws.com/with.dots/a/"},
		{"s3://plain/a b", awsclient.Config{Endpoint: "http://localhost:9000/gateway/"}, "http://localhost:9000/gateway/plain/a b/"},
		{"s3://plain", awsclient.Config{Endpoint: "https://storage.googleapis.com"}, "https://storage.googleapis.com/plain/"},
	} {
		b, err := Open(t.Context(), c.url, c.settings) // which sends nothing
		require.NoError(t, err)
		assert.Equal(t, c.want, b.base.String()+b.prefix)
		assert.Equal(t, strings.Contains(c.want, "google"), b.google)
	}
	for _, u := range []config.URL{"s3:///a", "s3://key:secret@bucket", "s3://host:9000/bucket", "s3://bucket/../other"} {
		_, err := Open(t.Context(), u, awsclient.Config{})
		require.Error(t, err, u)
		assert.NotContains(t, err.Error(), "secret")
	}
}

func TestAPrivateAuthorityIsTrustedAndHTTP1IsSpoken(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = io.WriteString(w, r.Proto) }))
	server.EnableHTTP2, server.TLS = true, &tls.Config{NextProtos: []string{"h2", "http/1.1"}}
	server.StartTLS()
	defer server.Close()
	testbed.UseAWSEnv(t)
	bundle := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	t.Setenv("AWS_CA_BUNDLE", testbed.WriteFile(t, t.TempDir(), "ca.pem", string(bundle)))
	b, err := Open(t.Context(), "s3://bucket", awsclient.Config{Endpoint: config.URL(server.URL)})
	require.NoError(t, err)
	object, err := b.Get(t.Context(), "a", plain)
	require.NoError(t, err)
	assert.Equal(t, "HTTP/1.1", string(object.Body))
}

func TestKeysGoOnTheWireExactlyAsGiven(t *testing.T) {
	b := fake(t, func(w http.ResponseWriter, r *http.Request) { _, _ = io.WriteString(w, r.RequestURI) })
	for key, want := range map[string]string{"/a": "/a", "a//b/": "a//b/", "a/./b": "a/./b", "a b+c%2F?#": "a%20b%2Bc%252F%3F%23", "é": "%C3%A9"} {
		object, err := b.Get(t.Context(), key, plain)
		require.NoError(t, err)
		assert.Equal(t, "/bucket/pre/"+want, string(object.Body))
	}
}

func TestRequestsHaveNothingThatCompatibleServicesRefuse(t *testing.T) {
	var signed []string
	b := fake(t, func(_ http.ResponseWriter, r *http.Request) {
		signed = append(signed, strings.Split(r.Header.Get("Authorization"), ", ")[1])
	})
	_, err := b.Get(t.Context(), "a", plain)
	require.NoError(t, err)
	require.NoError(t, b.Put(t.Context(), "a", []byte("x")))
	assert.Equal(t, []string{
		"SignedHeaders=host;x-amz-content-sha256;x-amz-date",
		"SignedHeaders=content-length;content-md5;content-type;host;if-none-match;x-amz-content-sha256;x-amz-date",
	}, signed)
}

func TestRefusalsGetTheContractsNames(t *testing.T) {
	for _, c := range []struct {
		status int
		code   string
		want   error
	}{
		{404, "NoSuchKey", objstore.ErrMissing}, {404, "NoSuchBucket", objstore.ErrInvalid},
		{403, "AccessDenied", objstore.ErrForbidden}, {403, "SignatureDoesNotMatch", objstore.ErrInvalid},
		{503, "SlowDown", objstore.ErrSlowDown}, {429, "", objstore.ErrSlowDown},
		{301, "PermanentRedirect", objstore.ErrInvalid}, {500, "InternalError", nil}, {400, "RequestTimeout", nil},
	} {
		requests := 0
		b := fake(t, func(w http.ResponseWriter, _ *http.Request) {
			requests++
			w.Header().Set("X-Amz-Bucket-Region", "eu-north-1")
			refuse(w, c.status, c.code, "")
		})
		_, err := b.Get(t.Context(), "a", plain)
		var r *refusal
		require.ErrorAs(t, err, &r)
		assert.Equal(t, c.want, r.Unwrap(), c.code)
		assert.ErrorContains(t, err, c.code)
		assert.NotContains(t, err.Error(), "secret")
		assert.Equal(t, 1, requests)
		if c.status == http.StatusMovedPermanently {
			assert.ErrorContains(t, err, "eu-north-1")
		}
	}
}

func TestABodyMustBeWholeAndWithinTheLimitWhetherOrNotItsLengthIsStated(t *testing.T) {
	b := fake(t, func(w http.ResponseWriter, r *http.Request) {
		if strings.Contains(r.URL.Path, "stated") {
			w.Header().Set("Content-Length", "10")
		}
		_, _ = io.WriteString(w, "12345")
		w.(http.Flusher).Flush()
		if strings.Contains(r.URL.Path, "cut") {
			panic(http.ErrAbortHandler)
		}
		_, _ = io.WriteString(w, "67890")
	})
	for _, kind := range []string{"stated", "chunked"} {
		object, err := b.Get(t.Context(), kind, objstore.GetOptions{MaxSize: 10})
		require.NoError(t, err)
		assert.Equal(t, "1234567890", string(object.Body))
		_, err = b.Get(t.Context(), kind, objstore.GetOptions{MaxSize: 9})
		require.ErrorIs(t, err, objstore.ErrTooLarge)
		_, err = b.Get(t.Context(), kind+"-cut", plain)
		require.ErrorContains(t, err, "the body ended after 5")
	}
}

func TestARepeatedPutLeavesTheObjectAloneOnEveryKindOfService(t *testing.T) {
	for _, c := range []struct {
		name                           string
		google, refusesHeader, mayRead bool
	}{
		{name: "S3, writing only"},
		{name: "Google", google: true, mayRead: true},
		{name: "Google, creating only", google: true},
		{name: "no conditional writes", refusesHeader: true, mayRead: true},
	} {
		t.Run(c.name, func(t *testing.T) {
			writes := 0
			b := fake(t, func(w http.ResponseWriter, r *http.Request) {
				switch conditional := r.Header.Get("If-None-Match") == "*"; {
				case r.Method != http.MethodPut && !c.mayRead:
					refuse(w, 403, "AccessDenied", "")
				case r.Method != http.MethodPut && writes == 0:
					refuse(w, 404, "NoSuchKey", "")
				case r.Method != http.MethodPut:
				case conditional && c.refusesHeader:
					refuse(w, 501, "NotImplemented", "")
				case writes > 0 && conditional && !c.google:
					refuse(w, 412, "PreconditionFailed", "")
				case writes > 0 && c.google && !c.mayRead:
					refuse(w, 403, "AccessDenied", "writer does not have storage.objects.delete access to the object")
				default:
					writes++
				}
			})
			b.unconditional.Store(c.google)
			require.NoError(t, b.Put(t.Context(), "a", []byte("x")))
			require.NoError(t, b.Put(t.Context(), "a", []byte("x")))
			assert.Equal(t, 1, writes)
		})
	}
}

func TestACheckPassesOnlyIfWritingIsPermitted(t *testing.T) {
	check := func(status int, code string) error {
		return fake(t, func(w http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodPut {
				refuse(w, status, code, "")
			} else {
				refuse(w, 403, "AccessDenied", "")
			}
		}).Check(t.Context())
	}
	assert.NoError(t, check(400, "BadDigest"))
	assert.ErrorContains(t, check(403, "AccessDenied"), "AccessDenied")
	assert.ErrorContains(t, check(400, "ExpiredToken"), "ExpiredToken")
}

func TestACheckWritesOnTheSameConditionAsAPut(t *testing.T) {
	for name, c := range map[string]struct {
		refusedCondition string
		status           int
	}{
		"a policy that demands the condition": {"", 403},
		"a service that lacks it":             {"*", 501},
	} {
		b := fake(t, func(w http.ResponseWriter, r *http.Request) {
			switch {
			case r.Method != http.MethodPut:
				refuse(w, 404, "NoSuchKey", "")
			case r.Header.Get("If-None-Match") == c.refusedCondition:
				refuse(w, c.status, "Refused", "")
			default:
				refuse(w, 400, "BadDigest", "")
			}
		})
		assert.NoError(t, b.Check(t.Context()), name)
	}
}

func TestACheckRemovesWhatAServiceWithoutChecksumsKept(t *testing.T) {
	var requests []string
	b := fake(t, func(_ http.ResponseWriter, r *http.Request) { requests = append(requests, r.Method+" "+r.URL.Path) })
	require.NoError(t, b.Check(t.Context()))
	assert.Equal(t, []string{"GET /bucket/pre/.hotpath-check", "PUT /bucket/pre/.hotpath-check", "DELETE /bucket/pre/.hotpath-check"}, requests)
}

func TestAPutThatPublishedNothingFails(t *testing.T) {
	for status, code := range map[int]string{403: "AccessDenied", 409: "ConditionalRequestConflict", 501: "NotImplemented", 301: "PermanentRedirect"} {
		b := fake(t, func(w http.ResponseWriter, _ *http.Request) {
			refuse(w, status, code, "no storage.objects.create access")
		})
		assert.ErrorContains(t, b.Put(t.Context(), "a", []byte("x")), fmt.Sprint(status))
	}
}
