package awsclient_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/kinesis"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/platform/awsclient"
	"hotpath/internal/platform/config"
	objstores3 "hotpath/internal/platform/objstore/s3"
	"hotpath/internal/testbed"
)

func TestAClientTriesOnceAtTheConfiguredEndpointWhateverTheEnvironmentSays(t *testing.T) {
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		w.WriteHeader(http.StatusServiceUnavailable)
	}))
	defer server.Close()
	testbed.UseAWSEnv(t)
	t.Setenv("AWS_MAX_ATTEMPTS", "5")
	t.Setenv("AWS_ENDPOINT_URL_S3", "http://127.0.0.1:1")

	loaded, err := (&awsclient.Config{Endpoint: config.URL(server.URL)}).Load(t.Context())
	require.NoError(t, err)
	assert.Zero(t, requests.Load())
	_, err = s3.NewFromConfig(loaded).HeadBucket(t.Context(), &s3.HeadBucketInput{Bucket: new("bucket")})
	require.Error(t, err)
	assert.EqualValues(t, 1, requests.Load())
}

func TestAProfileWinsOverKeysInTheEnvironment(t *testing.T) {
	testbed.UseAWSEnv(t)
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", testbed.WriteFile(t, t.TempDir(), "credentials", "[team]\naws_access_key_id = team\naws_secret_access_key = x\n"))
	for profile, want := range map[string]string{"": testbed.AccessKey, "team": "team"} {
		loaded, err := (&awsclient.Config{Profile: profile}).Load(t.Context())
		require.NoError(t, err)
		credentials, err := loaded.Credentials.Retrieve(t.Context())
		require.NoError(t, err)
		assert.Equal(t, want, credentials.AccessKeyID)
	}
	_, err := (&awsclient.Config{Profile: "nobody"}).Load(t.Context())
	assert.ErrorContains(t, err, "nobody")
}

func TestWhatACredentialProcessPrintsStaysOutOfErrors(t *testing.T) {
	testbed.UseAWSEnv(t)
	t.Setenv("AWS_CONFIG_FILE", testbed.WriteFile(t, t.TempDir(), "config", "[profile team]\ncredential_process = echo AWS_SECRET_ACCESS_KEY=hush\n"))
	loaded, err := (&awsclient.Config{Profile: "team"}).Load(t.Context())
	require.NoError(t, err)
	_, err = loaded.Credentials.Retrieve(t.Context())
	require.ErrorContains(t, err, "credential_process")
	assert.NotContains(t, err.Error(), "hush")
}

func TestOnlyAWSItselfNeedsARegion(t *testing.T) {
	testbed.UseAWSEnv(t)
	t.Setenv("AWS_REGION", "")
	t.Setenv("AWS_ENDPOINT_URL", "")
	_, err := new(awsclient.Config).Load(t.Context())
	require.ErrorContains(t, err, "AWS_REGION")
	loaded, err := (&awsclient.Config{Endpoint: "http://127.0.0.1:1"}).Load(t.Context())
	require.NoError(t, err)
	assert.Equal(t, "us-east-1", loaded.Region)
}

func TestCredentialsThatAServiceFindsExpiredAreFetchedAgain(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Header.Get("X-Amz-Security-Token") != "token-1":
			fmt.Fprint(w, `{}`)
		case r.Header.Get("X-Amz-Target") != "":
			http.Error(w, `{"__type":"ExpiredTokenException","message":"expired"}`, http.StatusBadRequest)
		default:
			http.Error(w, `<Error><Code>ExpiredToken</Code><Message>expired</Message></Error>`, http.StatusBadRequest)
		}
	}))
	defer server.Close()
	settings := awsclient.Config{Endpoint: config.URL(server.URL)}

	t.Run("by the SDK's clients", func(t *testing.T) {
		testbed.UseAWSEnv(t)
		testbed.UseRotatingAWSCredentials(t)
		loaded, err := settings.Load(t.Context())
		require.NoError(t, err)
		client := kinesis.NewFromConfig(loaded)
		_, err = client.ListStreams(t.Context(), nil)
		require.ErrorContains(t, err, "ExpiredToken")
		_, err = client.ListStreams(t.Context(), nil)
		require.NoError(t, err)
	})
	t.Run("from a credential_process", func(t *testing.T) {
		testbed.UseAWSEnv(t)
		dir := t.TempDir()
		issue := func(token string) string {
			return testbed.WriteFile(t, dir, "issued", `{"Version":1,"AccessKeyId":"key","SecretAccessKey":"secret","SessionToken":"`+token+`"}`)
		}
		t.Setenv("AWS_CONFIG_FILE", testbed.WriteFile(t, dir, "config", "[profile team]\ncredential_process = cat "+issue("token-1")))
		bucket, err := objstores3.Open(t.Context(), "s3://bucket", awsclient.Config{Endpoint: settings.Endpoint, Profile: "team"})
		require.NoError(t, err)
		require.ErrorContains(t, bucket.Put(t.Context(), "key", []byte("data")), "ExpiredToken")
		issue("token-2")
		require.NoError(t, bucket.Put(t.Context(), "key", []byte("data")))
	})
	t.Run("by a bucket", func(t *testing.T) {
		testbed.UseAWSEnv(t)
		testbed.UseRotatingAWSCredentials(t)
		bucket, err := objstores3.Open(t.Context(), "s3://bucket", settings)
		require.NoError(t, err)
		require.ErrorContains(t, bucket.Put(t.Context(), "key", []byte("data")), "ExpiredToken")
		require.NoError(t, bucket.Put(t.Context(), "key", []byte("data")))
	})
}
