package testbed

import (
	"crypto/tls"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// A StrictLoad is clients that never repeat a request, so that every failure shows.
type StrictLoad struct {
	t       T
	stopped atomic.Bool
	clients sync.WaitGroup

	mu       sync.Mutex
	answered []int // by client
	acked    []string
	failures []string
	slowest  time.Duration
}

// NewStrictLoad returns a load without clients. They run until Stop, or for twice Patience.
func NewStrictLoad(t T) *StrictLoad {
	l := &StrictLoad{t: t}
	t.Cleanup(func() { l.Stop() })
	return l
}

// NewClient returns a client with connections of its own, which speaks HTTP/2 under TLS.
func NewClient(keepAlive bool) *http.Client {
	return &http.Client{Timeout: Patience, Transport: &http.Transport{
		DisableKeepAlives: !keepAlive, ForceAttemptHTTP2: true, TLSClientConfig: &tls.Config{InsecureSkipVerify: true},
	}}
}

// Events adds a client that posts batches to the server at url.
func (l *StrictLoad) Events(client *http.Client, url string) {
	l.add(func(c, n int) (acked []string, err error) {
		var events []string
		for i := range 5 {
			acked = append(acked, fmt.Sprintf("%d-%06d-%d", c, n, i))
			events = append(events, Track(fmt.Sprint("user-", c), acked[i]))
		}
		return acked, expectOK(client, http.MethodPost, url+"/v1/batch", Batch(events...))
	})
}

// Requests adds a client that repeats one request. headers alternates names and values.
func (l *StrictLoad) Requests(client *http.Client, method, url, body string, headers ...string) {
	l.add(func(int, int) ([]string, error) { return nil, expectOK(client, method, url, body, headers...) })
}

func expectOK(client *http.Client, method, url, body string, headers ...string) error {
	request, err := http.NewRequest(method, url, strings.NewReader(body))
	if err != nil {
		return err
	}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Add(headers[i], headers[i+1])
	}
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s %s: %d %s", method, url, response.StatusCode, text)
	}
	return err
}

func (l *StrictLoad) add(send func(client, n int) (acked []string, err error)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	client, end := len(l.answered), time.Now().Add(2*Patience)
	l.answered = append(l.answered, 0)
	l.clients.Go(func() {
		for n := 0; !l.stopped.Load() && time.Now().Before(end); n++ {
			start := time.Now()
			acked, err := send(client, n)
			l.note(client, acked, err, time.Since(start))
			time.Sleep(2 * time.Millisecond)
		}
	})
}

func (l *StrictLoad) note(client int, acked []string, err error, took time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.answered[client]++
	l.slowest = max(l.slowest, took)
	if err != nil {
		l.failures = append(l.failures, err.Error())
	} else {
		l.acked = append(l.acked, acked...)
	}
}

// WaitForMore waits until every client has made n more requests.
func (l *StrictLoad) WaitForMore(n int) {
	l.t.Helper()
	l.mu.Lock()
	before := append([]int(nil), l.answered...)
	l.mu.Unlock()
	WaitFor(l.t, "more requests", func() bool {
		l.mu.Lock()
		defer l.mu.Unlock()
		for client, count := range before {
			if l.answered[client] < count+n {
				return false
			}
		}
		return true
	})
}

// Stop ends the load, and returns the ids that were acknowledged and the requests that failed.
func (l *StrictLoad) Stop() (acked, failures []string) {
	l.stopped.Store(true)
	l.clients.Wait()
	return l.acked, l.failures
}

// Slowest is how long the slowest request so far took.
func (l *StrictLoad) Slowest() time.Duration {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.slowest
}
