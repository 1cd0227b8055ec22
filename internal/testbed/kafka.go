package testbed

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"
)

// The one user of a Kafka's secure listener.
const (
	KafkaUser     = "hotpath"
	KafkaPassword = "kafka-password"
)

// A Kafka is a real broker. It keeps its addresses and its records across restarts.
type Kafka struct {
	*Process
	// Command is what Start runs.
	Command Command
	// Address asks for no credentials.
	Address string
	// SecureAddress speaks TLS with Cert, and asks for Cert from the client too. Then it takes
	// KafkaUser by PLAIN or either SCRAM.
	SecureAddress string
	Cert          Cert
	// ProxiedAddress is like Address, but advertises the proxy that was given to NewKafka.
	ProxiedAddress string

	t T
}

const kafkaSettings = `process.roles=broker,controller
node.id=1
controller.quorum.voters=1@%[1]s
controller.listener.names=CONTROLLER
inter.broker.listener.name=OPEN
listeners=CONTROLLER://%[1]s,OPEN://%[2]s,SECURE://%[3]s,PROXIED://%[4]s
advertised.listeners=OPEN://%[2]s,SECURE://%[3]s,PROXIED://%[5]s
listener.security.protocol.map=CONTROLLER:PLAINTEXT,OPEN:PLAINTEXT,SECURE:SASL_SSL,PROXIED:PLAINTEXT
log.dirs=logs
auto.create.topics.enable=false
offsets.topic.replication.factor=1
offsets.topic.num.partitions=1
group.initial.rebalance.delay.ms=0
group.min.session.timeout.ms=1000
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
# A broker that was killed must wait this long to take its own place.
broker.session.timeout.ms=3000
broker.heartbeat.interval.ms=500
controller.quorum.election.timeout.ms=200
log.cleaner.dedupe.buffer.size=2097152
ssl.keystore.type=PEM
ssl.keystore.location=keystore.pem
ssl.truststore.type=PEM
ssl.truststore.location=cert.pem
listener.name.secure.ssl.client.auth=required
listener.name.secure.sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512
listener.name.secure.plain.sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required user_%[6]s="%[7]s";
listener.name.secure.scram-sha-256.sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required;
listener.name.secure.scram-sha-512.sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required;
`

// NewKafka prepares a broker. proxy may be "", and the options are for Java.
func NewKafka(t T, proxy string, options ...string) *Kafka {
	t.Helper()
	if _, err := os.Stat(Path(".tools/kafka/")); err != nil {
		t.Fatalf("Kafka is missing; scripts/tools installs it")
	}
	dir := t.TempDir()
	k := &Kafka{t: t, Address: FreeAddress(t), SecureAddress: FreeAddress(t), ProxiedAddress: FreeAddress(t), Cert: WriteCert(t, dir)}
	key, err := os.ReadFile(k.Cert.KeyFile)
	Must(t, err)
	cert, err := os.ReadFile(k.Cert.CertFile)
	Must(t, err)
	WriteFile(t, dir, "keystore.pem", string(key)+string(cert))
	settings := WriteFile(t, dir, "server.properties", fmt.Sprintf(kafkaSettings,
		FreeAddress(t), k.Address, k.SecureAddress, k.ProxiedAddress, cmp.Or(proxy, k.ProxiedAddress), KafkaUser, KafkaPassword))

	java := func(args ...string) Command {
		return Command{Dir: dir, Args: slices.Concat([]string{Tool(t, "java"), "-Xmx512m", "-XX:+UseSerialGC", "-XX:-UsePerfData", "-cp", Path(".tools/kafka/*")}, options, args)}
	}
	login := fmt.Sprintf("=[name=%s,password=%s]", KafkaUser, KafkaPassword)
	java("kafka.tools.StorageTool", "format", "-t", "aG90cGF0aC10ZXN0LWJlZA", "-c", settings,
		"--add-scram", "SCRAM-SHA-256"+login, "--add-scram", "SCRAM-SHA-512"+login).Output(t)
	k.Command = java("kafka.Kafka", settings)
	return k
}

// Start starts the broker, for the first time or again, and waits until it is ready.
func (k *Kafka) Start() *Kafka {
	k.t.Helper()
	k.Process = k.Command.Start(k.t)
	k.WaitFor("Kafka to start", func() bool { return strings.Contains(k.Output(), "Kafka Server started") })
	return k
}
