//go:build integration

package fetch_test

import (
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/platform/awsclient"
	"hotpath/internal/platform/config"
	"hotpath/internal/platform/objstore"
	"hotpath/internal/platform/objstore/objstoretest"
	"hotpath/internal/platform/objstore/s3"
	"hotpath/internal/testbed"
)

func TestABucketOnMinIO(t *testing.T) {
	testbed.UseAWSEnv(t)
	minio := testbed.StartMinIO(t, "bucket")
	open := func(t *testing.T, url config.URL) *s3.Bucket {
		bucket, err := s3.Open(t.Context(), url, awsclient.Config{Endpoint: config.URL(minio.URL)})
		require.NoError(t, err)
		return bucket
	}

	t.Run("keeps the contract", func(t *testing.T) {
		bucket := open(t, "s3://bucket/a prefix")
		objstoretest.Run(t, objstoretest.Store{Streamer: bucket, Writer: bucket, Replace: func(key, body string) { minio.Put("a prefix/"+key, []byte(body)) }})
	})
	t.Run("fails its check with a wrong bucket or secret", func(t *testing.T) {
		assert.ErrorContains(t, open(t, "s3://other").Check(t.Context()), "NoSuchBucket")
		t.Setenv("AWS_SECRET_ACCESS_KEY", "wrong")
		assert.ErrorContains(t, open(t, "s3://bucket").Check(t.Context()), "SignatureDoesNotMatch")
	})
	t.Run("is written with no permission but to write", func(t *testing.T) {
		writer := restrict(t, minio, `{"Version":"2012-10-17","Statement":[{"Effect":"Allow","Action":["s3:PutObject"],"Resource":["arn:aws:s3:::bucket/drop/*"]}]}`)
		t.Setenv("AWS_ACCESS_KEY_ID", writer.AccessKeyID)
		t.Setenv("AWS_SECRET_ACCESS_KEY", writer.SecretAccessKey)
		t.Setenv("AWS_SESSION_TOKEN", writer.SessionToken)
		bucket := open(t, "s3://bucket/drop")
		require.NoError(t, bucket.Check(t.Context()))
		require.NoError(t, bucket.Put(t.Context(), "a", []byte("ours")))
		minio.Put("drop/a", []byte("rewritten"))
		require.NoError(t, bucket.Put(t.Context(), "a", []byte("ours")))
		assert.Equal(t, map[string][]byte{"drop/a": []byte("rewritten")}, minio.Objects("drop/"))
		_, err := bucket.Get(t.Context(), "a", objstore.GetOptions{MaxSize: 10})
		assert.ErrorIs(t, err, objstore.ErrForbidden)
		assert.ErrorIs(t, open(t, "s3://bucket/elsewhere").Put(t.Context(), "a", nil), objstore.ErrForbidden)
	})
}

// restrict gets temporary credentials from MinIO that allow only what policy does.
func restrict(t *testing.T, minio *testbed.MinIO, policy string) aws.Credentials {
	client := sts.New(sts.Options{BaseEndpoint: &minio.URL, Region: testbed.Region, Credentials: minio.Client.Options().Credentials})
	role, err := client.AssumeRole(t.Context(), &sts.AssumeRoleInput{RoleArn: new("arn:minio:iam:::role/unused"), RoleSessionName: new("writer"), Policy: &policy})
	require.NoError(t, err)
	c := role.Credentials
	return aws.Credentials{AccessKeyID: *c.AccessKeyId, SecretAccessKey: *c.SecretAccessKey, SessionToken: *c.SessionToken}
}
