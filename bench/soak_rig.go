package main

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"hotpath/internal/testbed"
)

// Whatever fills up by design is sized to be full within the first round: the duplicate window, the
// spool's history, the rejected events' files, and fetch's cache and pool. A reload changes each $N.
const soakSettings = `
ingest:
  sources: [{name: web, write_key: test-key}, {name: web, write_key: spare-$N}]
  inputs: [{name: producers, url: %q, source: web, max_pending: 5000, timeout: 2s}]
  steps:
    - {if: {$.event: "Debug *"}, discard: true}
    - {if: {$.event: Article Opened}, set: {$.event: Article Read}}
    - {user_agent: true}
    - {script: rename.js}
  actions_package: %q
  duplicate_window: 30000 # more than an outage's events, since the input may read those again
  max_rejected: 1MiB
  spool: {max_size: 128MiB, retain_size: 4MiB}
  sinks:
    - {name: archive, url: "file://data/events", roll_age: 400$Nms}
    - {name: lake, url: "file://data/lake", format: parquet, roll_age: 400$Nms}
    - {name: warehouse, url: %q, timeout: 200$Nms}
    - {name: webhook, url: %q, timeout: 200$Nms}
    - {name: kafka, url: %q, timeout: 200$Nms}
    - {name: iceberg, url: "iceberg+http://%s/analytics/events", roll_age: 400$Nms, timeout: 400$Nms}
    - name: destination
      url: actions://mixpanel
      endpoint: %q
      settings: {projectToken: token-$N, apiSecret: secret}
      subscriptions: [{action: trackEvent}]
fetch:
  tokens: [soak]
  stores:
    - {name: objects, %s, concurrency: 16, cache: {max_size: 2MiB, ttl: 5s}}
live:
  documents:
    - {name: clock, url: %q, every: 200ms, timeout: 1s}
carve:
  listen: %s
  monolith: %s
  routes:
    - {name: square, match: "GET /square/{n}", to: %q, shadow: 100, percent: 50}
`

const soakScript = `export function transformEvent(event) {
  if (event.event === 'Article Produced') event.event = 'Article Read';
  return event;
}`

// A soakRig is Hotpath with all four parts on, a real Postgres and Iceberg catalog, and stand-ins for
// all else that it talks to.
type soakRig struct {
	*testbed.Hotpath
	b        *B
	carveURL string

	webhook, kafka, source, warehouse, iceberg, destination, input *link

	topic, inputTopic testbed.Topic
	// producer writes to inputTopic, and has no part in its outages.
	producer       *kgo.Client
	database       *testbed.Database
	catalog        *testbed.IcebergCatalog
	posted, vendor soakReceiver // the webhook and the destination

	settings   string
	reloads    int
	upgradedAt time.Time
}

func startSoakRig(b *B) *soakRig {
	r := &soakRig{
		b: b, warehouse: newLink(b), webhook: newLink(b), kafka: newLink(b), source: newLink(b),
		iceberg: newLink(b), destination: newLink(b), input: newLink(b),
	}
	r.topic, _ = startSoakTopic(b, r.kafka, "events")
	r.inputTopic, r.producer = startSoakTopic(b, r.input, "produced")

	postgres := testbed.StartPostgres(b)
	r.database = postgres.NewDatabase(b)
	r.warehouse.relay(b, postgres.Address)
	warehouseURL := testbed.PostgresURL("postgres", r.warehouse.Addr().String(), r.database.Name)
	r.catalog = testbed.StartIcebergCatalog(b, nil)
	r.iceberg.relay(b, r.catalog.Address)

	carveAddress := testbed.FreeAddress(b)
	r.carveURL = "http://" + carveAddress
	r.settings = fmt.Sprintf(soakSettings,
		r.inputTopic.URL(), actionsPackage,
		warehouseURL, r.webhook.serve(b, r.posted.idsAt("batch.#.messageId")), r.topic.URL(), r.iceberg.Addr(),
		r.destination.serve(b, r.vendor.idsAt("#.properties.$insert_id")),
		startTailStore(b).settings(), r.source.serve(b, serveClock),
		carveAddress, newLink(b).serve(b, squarer("monolith")), newLink(b).serve(b, squarer("candidate")))
	r.Hotpath = testbed.NewHotpath(b, r.currentSettings())
	testbed.WriteFile(b, r.Command.Dir, "rename.js", soakScript)
	r.Start()
	return r
}

// startSoakTopic starts a broker that clients reach through a link, and a producer that goes round it.
func startSoakTopic(b *B, through *link, name string) (testbed.Topic, *kgo.Client) {
	direct, err := net.Listen("tcp", "127.0.0.1:0")
	testbed.Must(b, err)
	through.relay(b, direct.Addr().String())
	listen := func(string, string) (net.Listener, error) { return advertised{direct, through.Addr()}, nil }
	broker, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.ListenFn(listen))
	testbed.Must(b, err)
	b.Cleanup(broker.Close)

	dial := func(context.Context, string, string) (net.Conn, error) {
		return net.Dial("tcp", direct.Addr().String())
	}
	producer, err := kgo.NewClient(kgo.SeedBrokers(direct.Addr().String()), kgo.Dialer(dial), kgo.DefaultProduceTopic(name), kgo.DisableClientMetrics())
	testbed.Must(b, err)
	b.Cleanup(producer.Close)
	return testbed.CreateTopic(b, through.Addr().String(), name, 3, nil), producer
}

// advertised is a listener whose server tells its clients of another address.
type advertised struct {
	net.Listener
	address net.Addr
}

func (a advertised) Addr() net.Addr { return a.address }

func (r *soakRig) currentSettings() string {
	return strings.ReplaceAll(r.settings, "$N", strconv.Itoa(r.reloads%10))
}

// reload changes a write key and every sink.
func (r *soakRig) reload() {
	r.reloads++
	r.Configure(r.currentSettings())
	r.CLI("reload").Output(r.b)
}

// WaitFor does not watch the first process, which ends in the upgrade.
func (r *soakRig) WaitFor(what string, condition func() bool) {
	testbed.WaitFor(r.b, what, condition)
}

// A soakReceiver keeps the ids of the events that it is sent.
type soakReceiver struct {
	mu  sync.Mutex
	ids []string
}

// idsAt returns a handler that finds the ids at a gjson path.
func (r *soakReceiver) idsAt(path string) http.HandlerFunc {
	return func(w http.ResponseWriter, request *http.Request) {
		body, err := io.ReadAll(request.Body)
		if err != nil {
			w.WriteHeader(http.StatusBadRequest)
			return
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		for _, id := range gjson.GetBytes(body, path).Array() {
			r.ids = append(r.ids, id.Str)
		}
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, `{"code":200}`)
	}
}

func (r *soakReceiver) received() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.ids
}

// serveClock is a document that differs at every read, by little enough to be sent as a patch.
func serveClock(w http.ResponseWriter, _ *http.Request) {
	fmt.Fprintf(w, `{"now":%d,"filler":%q}`, time.Now().UnixMilli(), strings.Repeat("tick tock ", 400))
}

// squarer's two sides differ on one request in twenty, so that carve has examples to keep.
func squarer(side string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		n, _ := strconv.Atoi(strings.TrimPrefix(r.URL.Path, "/square/"))
		note := ""
		if n%20 == 0 {
			note = side
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"square":%d,"note":%q}`, n*n, note)
	}
}
