//go:build integration

package actions

import (
	"flag"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"hotpath/internal/events/sink"
	"hotpath/internal/events/sink/actions"
	"hotpath/internal/platform/route"
	"hotpath/internal/testbed"
)

var sweepAll = flag.Bool("sweep", false, "preview every destination, which takes some minutes, and not every twentieth")

const sample = `{"type":"track","event":"Order Completed","messageId":"7d9f0c1e-52b4-4c8e-9f55-0a3b6f1d2e47","userId":"user-1","anonymousId":"device-1",` +
	`"groupId":"acme","name":"Home","timestamp":"2026-01-02T03:04:05.000Z","receivedAt":"2026-01-02T03:04:06.000Z","sourceName":"web","traits":{"email":"a@example.com"},` +
	`"context":{"ip":"192.0.2.1","userAgent":"Mozilla/5.0","page":{"url":"https://example.com/"},"traits":{"email":"a@example.com"}},` +
	`"properties":{"email":"a@example.com","order_id":"1","revenue":9.5,"total":9.5,"currency":"USD","products":[{"product_id":"p","sku":"p","name":"P","price":9.5,"quantity":1}]}}`

// madeUp gives each required field a value of its type, unless its default finds one in the event.
func madeUp(fields []actions.Field) map[string]any {
	values := map[string]any{}
	for _, f := range fields {
		name := strings.ToLower(f.Name)
		switch {
		case !f.Required || f.Default != nil && !gjson.GetBytes(f.Default, `\@path`).Exists():
			continue
		case len(f.Choices) > 0:
			values[f.Name] = f.Choices[0]
		case f.Type == "boolean":
			values[f.Name] = false
		case f.Type == "number" || f.Type == "integer":
			values[f.Name] = 1
		case f.Type == "object":
			values[f.Name] = map[string]string{"name": "value"}
		case strings.Contains(name, "url") || strings.Contains(name, "endpoint"):
			values[f.Name] = "https://hooks.slack.com/1"
		default:
			values[f.Name] = "12345"
		}
		if f.Default != nil {
			values[f.Name] = map[string]any{"@if": map[string]any{"exists": f.Default, "then": f.Default, "else": values[f.Name]}}
		}
	}
	return values
}

// makesARequest previews the sample through each of a destination's actions.
func makesARequest(t *testing.T, d actions.Destination) (made bool) {
	own := map[string]any{"settings": madeUp(d.Settings)}
	if len(d.OAuthSettings()) > 0 {
		own["oauth"] = map[string]string{"access_token": "token"}
	}
	var subscriptions []any
	for _, a := range d.Actions {
		subscriptions = append(subscriptions, map[string]any{"action": a.Name, "subscribe": `type = "track"`, "mapping": madeUp(a.Fields)})
	}
	own["subscriptions"] = subscriptions
	settings, err := load(t, oneSink(segmentsPackage, d.Name, "http://127.0.0.1:1", strings.TrimPrefix(strings.TrimSuffix(string(route.Marshal(own)), "}"), "{")))
	if err != nil {
		t.Logf("the made-up settings do not do: %.300v", err)
		return false
	}
	var shown string
	err = settings.BackEnd.(sink.Previewer).Preview(t.Context(), sink.OpenOptions{Log: slog.New(slog.DiscardHandler)}, []sink.Record{{Line: []byte(sample)}}, func(line []byte) error {
		made, shown = made || gjson.GetBytes(line, "url").Exists(), string(line)
		return nil
	})
	require.NoError(t, err)
	if !made {
		t.Logf("no request: %.300s", shown)
	}
	return made
}

func TestEveryDestinationLoadsAndMostMakeARequest(t *testing.T) {
	t.Parallel()
	all, err := actions.List(t.Context(), segmentsPackage)
	require.NoError(t, err)
	var loaded, usable, tried, made atomic.Int32
	t.Run("preview", func(t *testing.T) {
		for i, d := range all {
			if d.Title != "" {
				loaded.Add(1)
			}
			if d.Obstacle != "" {
				continue
			}
			usable.Add(1)
			if *sweepAll || i%20 == 0 {
				tried.Add(1)
				t.Run(d.Name, func(t *testing.T) {
					t.Parallel()
					if makesARequest(t, d) {
						made.Add(1)
					}
				})
			}
		}
	})
	t.Logf("%d of %d previewed destinations made a request", made.Load(), tried.Load())
	assert.Greater(t, made.Load(), tried.Load()*2/3)

	page, err := os.ReadFile(testbed.Path("docs/destinations.md"))
	require.NoError(t, err)
	assert.True(t, strings.Contains(string(page), fmt.Sprintf("Of the package's %d destinations, %d load, and %d need", len(all), loaded.Load(), usable.Load())),
		"the docs must give these counts: %d, %d and %d", len(all), loaded.Load(), usable.Load())
}
