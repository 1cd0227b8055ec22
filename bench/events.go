package main

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"hotpath/internal/testbed"
)

// idSlot stands in a body where the load script puts a number that no other request has.
const idSlot = "%%%%%%%%"

// sampleEvent is a browser's track of about 600 bytes. Its ids are random, so that it compresses no
// better than real traffic. Its messageId starts with idPrefix.
func sampleEvent(rng *rand.Rand, idPrefix string) string {
	uuidTail := func() string {
		return fmt.Sprintf("-%04x-4%03x-%04x-%012x", rng.IntN(1<<16), rng.IntN(1<<12), rng.IntN(1<<16), rng.Int64N(1<<48))
	}
	article := rng.IntN(10000)
	return fmt.Sprintf(`{"type":"track","event":"Article Read","userId":"reader-%d","anonymousId":"%08x%s",`+
		`"properties":{"article_id":"a-%d","headline":"Council votes on bridge","section":"Local","scroll":%.2f,"paywall":%t,"seconds":%d},`+
		`"context":{"library":{"name":"analytics.js","version":"next-1.84.3"},"locale":"en-GB",`+
		`"page":{"path":"/local/%[4]d","referrer":"https://social.example/","title":"Bridge vote","url":"https://news.example/local/%[4]d"},`+
		`"userAgent":"Mozilla/5.0 (Macintosh; Intel Mac OS X 14_5) AppleWebKit/605.1.15 (KHTML, like Gecko)"},`+
		`"timestamp":"2026-11-03T20:41:%02[8]d.%03dZ","messageId":"%s%s"}`,
		rng.IntN(100000), rng.Uint32(), uuidTail(), article, rng.Float64(), rng.IntN(4) == 0, rng.IntN(600), rng.IntN(50), rng.IntN(1000), idPrefix, uuidTail())
}

// loadEvents is how many events a load is drawn from, which is far more than a gzip window holds.
const loadEvents = 2000

func sampleEvents() []string {
	rng, events := rand.New(rand.NewPCG(1, 2)), make([]string, loadEvents)
	for i := range events {
		events[i] = sampleEvent(rng, idSlot)
	}
	return events
}

func mixedEvents() []string { return testbed.MixedEvents(loadEvents, idSlot) }

// eventLoad is loadOf the sample events.
func eventLoad(b *B, perRequest int) []string { return loadOf(b, sampleEvents(), perRequest) }

// loadOf returns the arguments with which wrk posts the events over and over, each time with new ids:
// one to a request, or batches of perRequest.
func loadOf(b *B, all []string, perRequest int) []string {
	return loadOfBodies(b, all, perRequest, func(events []string) string {
		const sentAt = `,"sentAt":"2026-11-03T20:41:55.000Z"}`
		if perRequest == 1 {
			return strings.TrimSuffix(events[0], "}") + sentAt
		}
		return `{"batch":[` + strings.Join(events, ",") + "]" + sentAt
	})
}

// loadOfBodies is loadOf with any way to make a request's body from its events.
func loadOfBodies(b *B, all []string, perRequest int, body func(events []string) string) []string {
	var bodies strings.Builder
	for events := range slices.Chunk(all, perRequest) {
		fmt.Fprintln(&bodies, body(events))
	}
	return []string{"-s", testbed.Path("bench/events.lua"), "--", testbed.WriteFile(b, b.TempDir(), "bodies", bodies.String()), idSlot}
}
