package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/tidwall/gjson"
	"github.com/twmb/franz-go/pkg/kgo"

	"hotpath/internal/fetch"
	"hotpath/internal/platform/route"
	"hotpath/internal/testbed"
)

const soakViewers, soakVisit = 20, 3 * time.Second

// A soakLoad is the clients of all four parts. No outage is an excuse for one of their requests to fail.
type soakLoad struct {
	rig    *soakRig
	client *http.Client
	// stop waits for the clients. The fields below need the lock until then.
	stop func()
	// upgrading is set while the old process may tell viewers to reconnect.
	upgrading atomic.Bool
	// erased is set once the erasure of soakLeaver has returned.
	erased atomic.Bool

	mu       sync.Mutex
	acked    []string
	requests int
	failures []error
}

func startSoakLoad(b *B, rig *soakRig) *soakLoad {
	ctx, cancel := context.WithCancel(context.Background())
	var clients sync.WaitGroup
	l := &soakLoad{rig: rig, client: &http.Client{Timeout: 30 * time.Second, Transport: &http.Transport{MaxIdleConnsPerHost: 8}}}
	l.stop = func() { cancel(); clients.Wait() }
	b.Cleanup(l.stop)

	var seed uint64
	repeat := func(name string, every time.Duration, request func(n int, rng *rand.Rand) error) {
		seed++
		rng := rand.New(rand.NewPCG(seed, 0))
		clients.Go(func() {
			for n, tick := 0, time.Tick(every); ctx.Err() == nil; n++ {
				l.record(name, request(n, rng))
				<-tick
			}
		})
	}
	repeat("a batch of events", 50*time.Millisecond, l.sendBatch)
	repeat("an event", 50*time.Millisecond, l.sendEvent)
	repeat("records for the input", 100*time.Millisecond, l.produce)
	repeat("an event to discard", 250*time.Millisecond, l.sendDebug)
	repeat("the leaver's events", 100*time.Millisecond, l.sendLeaver)
	repeat("a fetch", 250*time.Millisecond, l.fetch)
	repeat("a poll", 50*time.Millisecond, l.poll)
	repeat("a carved request", 25*time.Millisecond, l.carve)
	for range soakViewers {
		repeat("a stream", 100*time.Millisecond, l.watch)
	}
	return l
}

func (l *soakLoad) record(name string, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.requests++
	if err != nil {
		l.failures = append(l.failures, fmt.Errorf("%s: %w", name, err))
	}
}

func (l *soakLoad) acknowledge(events ...string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, id := range testbed.MessageIDs(events) {
		l.acked = append(l.acked, strings.Clone(id)) // The clone lets go of the event.
	}
}

func (l *soakLoad) events() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.acked)
}

// call returns the body of a 200. With once, the connection is not used again.
func (l *soakLoad) call(method, url, body string, once bool) ([]byte, error) {
	request, err := http.NewRequest(method, url, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Close = once
	if strings.Contains(url, "/v1/fetch/") {
		request.Header.Set("Authorization", "Bearer soak")
	}
	response, err := l.client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, route.ReadError(response)
	}
	return io.ReadAll(response.Body)
}

// sendBatch adds a few invalid events, and repeats every tenth batch as an SDK does after a lost reply.
func (l *soakLoad) sendBatch(n int, rng *rand.Rand) error {
	events := make([]string, 20)
	for i := range events {
		events[i] = sampleEvent(rng, fmt.Sprintf("batch-%d-%d", n, i))
	}
	body := testbed.Batch(strings.Join(events, ","), "{}", "{}", "{}", "{}")
	reply, err := l.call(http.MethodPost, l.rig.URL+"/v1/batch", body, false)
	if err != nil {
		return err
	}
	if gjson.GetBytes(reply, "accepted").Int() != int64(len(events)) {
		return fmt.Errorf("the reply is %s", reply)
	}
	l.acknowledge(events...)
	if n%10 == 0 {
		_, err = l.call(http.MethodPost, l.rig.URL+"/v1/batch", body, false)
	}
	return err
}

// misnamedEvent has a name that a step must mend, or the warehouse puts it in another table.
func misnamedEvent(rng *rand.Rand, idPrefix, name string) string {
	return strings.Replace(sampleEvent(rng, idPrefix), "Article Read", name, 1)
}

func (l *soakLoad) sendEvent(n int, rng *rand.Rand) error {
	event := `{"writeKey":"test-key",` + misnamedEvent(rng, fmt.Sprint("single-", n), "Article Opened")[1:]
	_, err := l.call(http.MethodPost, l.rig.URL+"/v1/track", event, true)
	if err == nil {
		l.acknowledge(event)
	}
	return err
}

func (l *soakLoad) sendDebug(n int, rng *rand.Rand) error {
	event := misnamedEvent(rng, fmt.Sprint(discardedPrefix, n), "Debug Ping")
	_, err := l.call(http.MethodPost, l.rig.URL+"/v1/batch", testbed.Batch(event), false)
	return err
}

// produce writes to the input's topic, with a record that is no event and one of the leaver's. What
// the broker has acknowledged counts as acknowledged.
func (l *soakLoad) produce(n int, rng *rand.Rand) error {
	events := make([]string, 4)
	for i := range events {
		events[i] = misnamedEvent(rng, fmt.Sprintf("produced-%d-%d", n, i), "Article Produced")
	}
	records := []*kgo.Record{kgo.StringRecord("{}"), kgo.KeyStringRecord(soakLeaver, l.leaversEvent(soakLeaver, "produced", n))}
	for _, event := range events {
		records = append(records, kgo.KeyStringRecord(gjson.Get(event, "userId").Str, event))
	}
	ctx, cancel := context.WithTimeout(context.Background(), l.client.Timeout)
	defer cancel()
	err := l.rig.producer.ProduceSync(ctx, records...).FirstErr()
	if err == nil {
		l.acknowledge(events...)
	}
	return err
}

// sendLeaver sends an event of the user who gets erased, and an anonymous one from their device.
func (l *soakLoad) sendLeaver(n int, _ *rand.Rand) error {
	body := testbed.Batch(l.leaversEvent(soakLeaver, "known", n), l.leaversEvent("", "anonymous", n))
	_, err := l.call(http.MethodPost, l.rig.URL+"/v1/batch", body, false)
	return err
}

// leaversEvent is left out of acked. Its id says whether the erasure had returned.
func (l *soakLoad) leaversEvent(user, kind string, n int) string {
	prefix := leaverPrefix
	if l.erased.Load() {
		prefix = erasedPrefix
	}
	if user != "" {
		user = fmt.Sprintf(`"userId":%q,`, user)
	}
	return fmt.Sprintf(`{"type":"track","event":"Left Site",%s"anonymousId":"leavers-phone","messageId":"%s%s-%d"}`, user, prefix, kind, n)
}

// fetch asks for a few popular keys and for many that the cache has no room for.
func (l *soakLoad) fetch(_ int, rng *rand.Rand) error {
	keys := make([]string, 20)
	for i := range keys {
		keys[i] = fmt.Sprint("object-", rng.IntN(1<<i))
	}
	body, err := l.call(http.MethodPost, l.rig.URL+"/v1/fetch/objects", fmt.Sprintf(`{"keys":%s,"timeout_ms":20000}`, route.Marshal(keys)), false)
	if err != nil {
		return err
	}
	var reply fetch.Reply
	if err := json.Unmarshal(body, &reply); err != nil {
		return err
	}
	if !reply.Complete {
		return errors.New("the reply is not complete")
	}
	return checkBodies(keys, reply)
}

func (l *soakLoad) poll(int, *rand.Rand) error {
	body, err := l.call(http.MethodGet, l.rig.URL+"/v1/live/clock", "", false)
	if err == nil && !gjson.GetBytes(body, "now").Exists() {
		return fmt.Errorf("the document is %.100s", body)
	}
	return err
}

// watch is a viewer who gets a snapshot, stays for a while and hangs up.
func (l *soakLoad) watch(n int, rng *rand.Rand) error {
	response, err := l.client.Get(fmt.Sprintf("%s/v1/live/clock/events?patch=%d", l.rig.URL, n%2))
	if err != nil {
		return err
	}
	defer response.Body.Close()
	start := make([]byte, 600) // The status event may come first.
	_, err = io.ReadFull(response.Body, start)
	if err != nil && l.upgrading.Load() {
		return nil
	}
	if err != nil || !strings.Contains(string(start), "event: snapshot") {
		return errors.Join(fmt.Errorf("it begins with %q", start), err)
	}
	leave := time.AfterFunc(soakVisit/2+time.Duration(rng.Int64N(int64(soakVisit))), func() { _ = response.Body.Close() })
	_, err = io.Copy(io.Discard, response.Body)
	endedEarly := leave.Stop()
	if endedEarly && !l.upgrading.Load() {
		return errors.Join(errors.New("the server ended it"), err)
	}
	return nil
}

func (l *soakLoad) carve(n int, _ *rand.Rand) error {
	body, err := l.call(http.MethodGet, fmt.Sprint(l.rig.carveURL, "/square/", n), "", n%10 == 0)
	if err == nil && gjson.GetBytes(body, "square").Int() != int64(n*n) {
		return fmt.Errorf("the square of %d is %s", n, body)
	}
	return err
}
