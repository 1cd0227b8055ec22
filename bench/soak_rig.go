package main

import (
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

	"hotpath/internal/testbed"
)

// Whatever fills up by design is sized to be full within the first round: the duplicate window, the
// spool's history, the rejected events' files, and fetch's cache and pool. A reload changes each $N.
const soakSettings = `
ingest:
  sources: [{name: web, write_key: test-key}, {name: web, write_key: spare-$N}]
  duplicate_window: 4000
  max_rejected: 1MiB
  spool: {max_size: 128MiB, retain_size: 4MiB}
  sinks:
    - {name: archive, url: "file://data/events", roll_age: 400$Nms}
    - {name: lake, url: "file://data/lake", format: parquet, roll_age: 400$Nms}
    - {name: warehouse, url: %q, timeout: 200$Nms}
    - {name: webhook, url: %q, timeout: 200$Nms}
    - {name: kafka, url: %q, timeout: 200$Nms}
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

// A soakRig is Hotpath with all four parts on, a real Postgres, and stand-ins for all else that it talks to.
type soakRig struct {
	*testbed.Hotpath
	b                                 *B
	carveURL                          string
	webhook, kafka, source, warehouse *link
	topic                             testbed.Topic
	database                          *testbed.Database
	settings                          string
	reloads                           int
	upgradedAt                        time.Time

	mu     sync.Mutex
	posted []string // the ids that the webhook has been given
}

func startSoakRig(b *B) *soakRig {
	r := &soakRig{b: b, warehouse: newLink(b), webhook: newLink(b), kafka: newLink(b), source: newLink(b)}
	broker, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.ListenFn(func(string, string) (net.Listener, error) { return r.kafka, nil }))
	testbed.Must(b, err)
	b.Cleanup(broker.Close)
	r.topic = testbed.CreateTopic(b, r.kafka.Addr().String(), "events", 3, nil)

	postgres := testbed.StartPostgres(b)
	r.database = postgres.NewDatabase(b)
	r.warehouse.relay(b, postgres.Address)
	warehouseURL := testbed.PostgresURL("postgres", r.warehouse.Addr().String(), r.database.Name)

	carveAddress := testbed.FreeAddress(b)
	r.carveURL = "http://" + carveAddress
	r.settings = fmt.Sprintf(soakSettings,
		warehouseURL, r.webhook.serve(b, r.receive), r.topic.URL(), startTailStore(b).settings(), r.source.serve(b, serveClock),
		carveAddress, newLink(b).serve(b, squarer("monolith")), newLink(b).serve(b, squarer("candidate")))
	r.Hotpath = testbed.StartHotpath(b, r.currentSettings())
	return r
}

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

func (r *soakRig) receive(w http.ResponseWriter, request *http.Request) {
	body, err := io.ReadAll(request.Body)
	if err != nil {
		w.WriteHeader(http.StatusBadRequest)
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, id := range gjson.GetBytes(body, "batch.#.messageId").Array() {
		r.posted = append(r.posted, id.Str)
	}
}

func (r *soakRig) postedIDs() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.posted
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
