//go:build integration

package live_test

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"hotpath/internal/live/livetest"
	"hotpath/internal/testbed"
)

// serving waits until a document with these source settings is served as want.
func serving(t *testing.T, settings, want string) *testbed.Hotpath {
	h := testbed.StartHotpath(t, "live: {documents: [{name: doc, every: 20ms, "+settings+"}]}")
	assert.Equal(t, want, livetest.Watch(t, http.DefaultClient, h.URL+"/v1/live/doc/events").NextVersion())
	return h
}

func startRedis(t *testing.T) (*testbed.Redis, *redis.Client, livetest.Store) {
	server := testbed.StartRedis(t)
	client := redis.NewClient(&redis.Options{Addr: server.Address, Password: server.Password, DB: 3})
	t.Cleanup(func() { _ = client.Close() })
	return server, client, livetest.Store{
		Settings: fmt.Sprintf(`url: "%s/3", key: scores`, server.URL()),
		Secret:   server.Password,
		Delete:   func() { require.NoError(t, client.Del(t.Context(), "scores").Err()) },
		Stop:     func() { server.Kill() },
		Start:    server.Start,
	}
}

func TestARedisStringIsASource(t *testing.T) {
	t.Parallel()
	_, client, store := startRedis(t)
	store.Put = func(text string) { require.NoError(t, client.Set(t.Context(), "scores", text, 0).Err()) }
	livetest.Run(t, store)
}

func TestARedisHashIsASource(t *testing.T) {
	t.Parallel()
	_, client, store := startRedis(t)
	store.Settings += ", json_values: true"
	store.Structured = true
	store.Put = func(text string) {
		var fields map[string]json.RawMessage
		require.NoError(t, json.Unmarshal([]byte(text), &fields))
		_, err := client.TxPipelined(t.Context(), func(tx redis.Pipeliner) error {
			tx.Del(t.Context(), "scores")
			for name, value := range fields {
				tx.HSet(t.Context(), "scores", name, string(value))
			}
			return nil
		})
		require.NoError(t, err)
	}
	livetest.Run(t, store)
}

func TestARedisHashHoldsTextUnlessItIsSaidToHoldJSON(t *testing.T) {
	t.Parallel()
	server, client, store := startRedis(t)
	require.NoError(t, client.HSet(t.Context(), "scores", "zip", "007", "home", 3, "extra", `{"a": 1}`).Err())

	serving(t, store.Settings+", json_values: true", `{"extra":{"a":1},"home":3,"zip":"007"}`)
	h := serving(t, store.Settings, `{"extra":"{\"a\": 1}","home":"3","zip":"007"}`)

	require.NoError(t, client.RPush(t.Context(), "list", 1).Err())
	require.NoError(t, client.Rename(t.Context(), "list", "scores").Err())
	h.WaitFor("the list to be refused", func() bool { return strings.Contains(h.Output(), "neither a string nor a hash") })

	locked := testbed.StartHotpath(t, `live: {documents: [{name: doc, url: "redis://:hush@`+server.Address+`", key: scores}]}`)
	locked.WaitFor("the password to be refused", func() bool { return strings.Contains(locked.Output(), "WRONGPASS") })
	assert.NotContains(t, locked.Output(), "hush")
}

func TestRedisOverTLSIsASourceOnceItsCertificateIsTrusted(t *testing.T) {
	t.Parallel()
	cert, address := testbed.WriteCert(t, t.TempDir()), testbed.FreeAddress(t)
	server := testbed.StartRedis(t, "--tls-port", testbed.Port(address), "--tls-cert-file", cert.CertFile, "--tls-key-file", cert.KeyFile, "--tls-auth-clients", "no")
	client := redis.NewClient(&redis.Options{Addr: server.Address, Password: server.Password})
	t.Cleanup(func() { _ = client.Close() })
	require.NoError(t, client.Set(t.Context(), "scores", "[1]", 0).Err())

	h := testbed.NewHotpath(t, fmt.Sprintf(`live: {documents: [
  {name: checked, url: "%[1]s", key: scores, every: 20ms}, {name: unchecked, url: "%[1]s?skip_verify=true", key: scores, every: 20ms}]}`,
		"rediss://:"+server.Password+"@"+address)).Start()
	watch := func(name string) string {
		return livetest.Watch(t, http.DefaultClient, h.URL+"/v1/live/"+name+"/events").NextVersion()
	}
	assert.Equal(t, "[1]", watch("unchecked"))
	h.WaitFor("the certificate to be refused", func() bool { return strings.Contains(h.Output(), "unknown authority") })
	assert.NotContains(t, h.Output(), server.Password)
	h.Kill()

	h.Command.Env = []string{"SSL_CERT_FILE=" + cert.CertFile}
	h.Start()
	assert.Equal(t, "[1]", watch("checked"))
}

func TestMongoDBIsASource(t *testing.T) {
	t.Parallel()
	server := testbed.StartMongo(t)
	url := "mongodb://" + server.Address + "/election?heartbeatFrequencyMS=500"
	client, err := mongo.Connect(options.Client().ApplyURI(url))
	require.NoError(t, err)
	t.Cleanup(func() { _ = client.Disconnect(t.Context()) })
	parse := func(text string) (document bson.D) {
		require.NoError(t, bson.UnmarshalExtJSON([]byte(text), false, &document))
		return document
	}

	t.Run("a query", func(t *testing.T) {
		_, err := client.Database("election").Collection("districts").InsertMany(t.Context(), []any{
			parse(`{"_id":3,"state":"OH","votes":20}`), parse(`{"_id":1,"state":"OH","votes":10}`), parse(`{"_id":2,"state":"OH","votes":30}`),
			parse(`{"_id":{"$oid":"65a1b2c3d4e5f60718293a4b"},"state":"PA","at":{"$date":"2028-11-07T20:00:00Z"}}`),
		})
		require.NoError(t, err)
		from := fmt.Sprintf("url: %q, collection: districts, ", url)
		serving(t, from+`find: '{"state": "OH"}', projection: '{"_id": 1}'`, `[{"_id":1},{"_id":2},{"_id":3}]`)
		serving(t, from+`find: '{}', projection: '{"votes": 1, "_id": 0}', sort: '{"votes": -1}', limit: 2`, `[{"votes":30},{"votes":20}]`)
		serving(t, from+`find: '{}', database: other`, `[]`)
		serving(t, from+`find_one: '{"_id": {"$oid": "65a1b2c3d4e5f60718293a4b"}}'`, `{"_id":"65a1b2c3d4e5f60718293a4b","state":"PA","at":"2028-11-07T20:00:00.000Z"}`)
	})

	results := client.Database("election").Collection("results")
	livetest.Run(t, livetest.Store{
		Settings:   fmt.Sprintf(`url: %q, collection: results, find_one: '{"_id": "now"}', projection: '{"_id": 0}'`, url),
		Structured: true,
		Put: func(text string) {
			_, err := results.ReplaceOne(t.Context(), bson.M{"_id": "now"}, parse(text), options.Replace().SetUpsert(true))
			require.NoError(t, err)
		},
		Delete: func() { require.NoError(t, results.Drop(t.Context())) },
		Stop:   func() { server.Stop() },
		Start:  server.Start,
	})
}

func TestAnS3ObjectIsASource(t *testing.T) {
	t.Parallel()
	server, key := testbed.StartMinIO(t, "election"), "2028/the results.json"
	settings := fmt.Sprintf(`url: "s3://election/%s", endpoint: %q`, key, server.URL)
	livetest.Run(t, livetest.Store{
		Settings: settings,
		Secret:   testbed.SecretKey,
		Put:      func(text string) { server.Put(key, []byte(text)) },
		Delete: func() {
			_, err := server.Client.DeleteObject(t.Context(), &s3.DeleteObjectInput{Bucket: &server.Bucket, Key: &key})
			require.NoError(t, err)
		},
		Stop:  func() { server.Kill() },
		Start: server.Start,
	})

	var zipped bytes.Buffer
	w := gzip.NewWriter(&zipped)
	_, _ = io.WriteString(w, `{"zipped":true}`)
	require.NoError(t, w.Close())
	server.Put(key, zipped.Bytes(), "Content-Encoding", "gzip")
	serving(t, settings, `{"zipped":true}`)
}
