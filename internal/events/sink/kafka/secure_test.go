package kafka_test

import (
	"crypto/tls"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"hotpath/internal/events/sink/kafka"
	"hotpath/internal/events/sink/sinktest"
	"hotpath/internal/platform/tlsclient"
	"hotpath/internal/testbed"
)

// try returns what a check and a flush of one event say.
func try(t *testing.T, broker string, login *kafka.SASL, trust *tlsclient.Config) (check, flush error) {
	sink := openWith(t, "kafka://"+broker+"/events", func(c *kafka.Config) { c.SASL, c.TLS = login, trust })
	defer sink.Close()
	return sink.Check(t.Context()), sink.Flush(t.Context(), sinktest.Add(sink, sinktest.Events(1)...))
}

func TestTLSTakesAPrivateAuthorityAndAClientCertificate(t *testing.T) {
	t.Parallel()
	server, client := testbed.WriteCert(t, t.TempDir()), testbed.WriteCert(t, t.TempDir())
	pair, err := tls.LoadX509KeyPair(server.CertFile, server.KeyFile)
	require.NoError(t, err)
	cluster, broker := startCluster(t, kfake.SeedTopics(1, "events"), kfake.TLS(&tls.Config{
		Certificates: []tls.Certificate{pair}, ClientAuth: tls.RequireAndVerifyClientCert, ClientCAs: client.Trust().RootCAs,
	}))
	for _, wrong := range []*tlsclient.Config{
		nil,
		{Cert: client.CertFile, Key: client.KeyFile},
		{CA: server.CertFile},
		{CA: server.CertFile, Cert: client.CertFile, Key: client.KeyFile, ServerName: "other"},
	} {
		check, flush := try(t, broker, nil, wrong)
		assert.ErrorContains(t, check, "cannot connect to a broker")
		sinktest.RequireOutage(t, flush)
	}
	check, flush := try(t, broker, nil, &tlsclient.Config{CA: server.CertFile, Cert: client.CertFile, Key: client.KeyFile})
	assert.NoError(t, check)
	assert.NoError(t, flush)
	assert.EqualValues(t, 1, cluster.PartitionInfo("events", 0).HighWatermark)
}

func TestEachSASLMechanismLogsInAndKeepsAWrongPasswordToItself(t *testing.T) {
	t.Parallel()
	for _, mechanism := range []string{"PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"} {
		cluster, broker := startCluster(t, kfake.SeedTopics(1, "events"), kfake.EnableSASL(), kfake.Superuser(mechanism, "ann", "right"))
		_, flush := try(t, broker, &kafka.SASL{Mechanism: mechanism, Username: "ann", Password: "hush"}, nil)
		sinktest.RequireOutage(t, flush)
		assert.NotContains(t, flush.Error(), "hush")

		check, flush := try(t, broker, &kafka.SASL{Mechanism: mechanism, Username: "ann", Password: "right"}, nil)
		assert.NoError(t, check)
		assert.NoError(t, flush)
		assert.EqualValues(t, 1, cluster.PartitionInfo("events", 0).HighWatermark)
	}
}

func TestAUserWhoMayOnlyReadIsToldSo(t *testing.T) {
	read := kfake.ACL{Resource: kmsg.ACLResourceTypeTopic, Name: "events", Pattern: kmsg.ACLResourcePatternTypeLiteral, Operation: kmsg.ACLOperationRead, Allow: true}
	_, broker := startCluster(t, kfake.SeedTopics(1, "events"), kfake.EnableSASL(), kfake.EnableACLs(), kfake.User("PLAIN", "ann", "right", read))
	check, flush := try(t, broker, &kafka.SASL{Mechanism: "PLAIN", Username: "ann", Password: "right"}, nil)
	assert.EqualError(t, check, "this user may not write to the topic events")
	assert.ErrorContains(t, flush, "AUTHORIZATION_FAILED")
}
