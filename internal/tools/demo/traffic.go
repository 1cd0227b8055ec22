package demo

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"net/http"
	"sync"
	"time"

	"hotpath/internal/platform/route"
)

const (
	viewers        = 40
	requestTimeout = 10 * time.Second
)

// A crowd is the site's readers.
type crowd struct {
	client        *http.Client
	server, carve string
	started       time.Time
}

// sendTraffic returns once ctx has ended, and all requests with it.
func sendTraffic(ctx context.Context, server, carve string) {
	c := &crowd{&http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 16}}, server, carve, time.Now()}
	defer c.client.CloseIdleConnections()
	var all sync.WaitGroup
	repeat := func(pause time.Duration, do func(context.Context)) {
		all.Go(func() {
			for ctx.Err() == nil {
				do(ctx)
				select {
				case <-time.After(c.vary(pause)):
				case <-ctx.Done():
				}
			}
		})
	}
	repeat(30*time.Millisecond, c.browse)
	repeat(time.Second, c.uploadBatch)
	repeat(6*time.Second, c.sendMistake)
	repeat(150*time.Millisecond, c.fetchFrontPage)
	repeat(120*time.Millisecond, func(ctx context.Context) { c.get(ctx, fmt.Sprint(carve, "/quotes/", 1+rand.IntN(20))) })
	repeat(120*time.Millisecond, func(ctx context.Context) { c.get(ctx, fmt.Sprint(carve, "/related/", popularArticle())) })
	for i := range viewers {
		document := "results"
		if i%4 == 0 {
			document = "banner"
		}
		repeat(8*time.Second, func(ctx context.Context) {
			c.send(ctx, 10*time.Second+rand.N(time.Minute), http.MethodGet, server+"/v1/live/"+document+"/events?patch=1", nil, nil)
		})
	}
	all.Wait()
}

// vary makes the traffic swell and ebb, with some noise.
func (c *crowd) vary(pause time.Duration) time.Duration {
	tide := 1 + 0.35*math.Sin(time.Since(c.started).Seconds()/9)
	return time.Duration(float64(pause) * tide * (0.5 + rand.Float64()))
}

func (c *crowd) browse(ctx context.Context) {
	c.track(ctx, "demo", "/v1/track", sender{source: "web", isLatest: true}.event())
}

func (c *crowd) uploadBatch(ctx context.Context) {
	batch := make([]object, 2+rand.IntN(6))
	for i := range batch {
		batch[i] = sender{source: "mobile", isLatest: true}.event()
	}
	c.track(ctx, "demo-mobile", "/v1/batch", object{"batch": batch})
}

func (c *crowd) sendMistake(ctx context.Context) {
	c.track(ctx, "demo", "/v1/track", pick([]object{
		{"event": "Newsletter Opened", "properties": object{"edition": "morning"}},
		{"userId": reader(), "properties": object{"button": "subscribe"}},
	}))
}

func (c *crowd) track(ctx context.Context, key, path string, body object) {
	c.send(ctx, requestTimeout, http.MethodPost, c.server+path, route.Marshal(body), func(r *http.Request) { r.SetBasicAuth(key, "") })
}

func (c *crowd) fetchFrontPage(ctx context.Context) {
	keys := make([]string, 30)
	for i := range keys {
		keys[i] = articleKey(popularArticle())
	}
	if rand.IntN(5) == 0 {
		keys[0] = articleKey(articles + rand.IntN(articles))
	}
	c.send(ctx, requestTimeout, http.MethodPost, c.server+"/v1/fetch/articles", route.Marshal(object{"keys": keys}), func(r *http.Request) {
		r.Header.Set("Authorization", "Bearer demo")
	})
}

func (c *crowd) get(ctx context.Context, url string) {
	c.send(ctx, requestTimeout, http.MethodGet, url, nil, nil)
}

// send reads a reply until it ends or the time is up. Failures are for the console to show.
func (c *crowd) send(ctx context.Context, patience time.Duration, method, url string, body []byte, sign func(*http.Request)) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, url, bytes.NewReader(body))
	if err != nil {
		return
	}
	if sign != nil {
		sign(request)
	}
	if response, err := c.client.Do(request); err == nil {
		_, _ = io.Copy(io.Discard, response.Body)
		response.Body.Close()
	}
}

func popularArticle() int { return int(articles * math.Pow(rand.Float64(), 3)) }

func pick[T any](from []T) T { return from[rand.IntN(len(from))] }
