package event

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

func BenchmarkBatch(b *testing.B) {
	var events []string
	for i := range 100 {
		events = append(events, fmt.Sprintf(`{"type":"track","event":"Article Read","userId":"reader-%d","anonymousId":"5d0c7e0e-8a0b-4c57-9f0a-%012x",`+
			`"properties":{"article_id":"a-%[1]d","headline":"Council votes on bridge","section":"Local","scroll":0.75,"paywall":false,"seconds":%[1]d},`+
			`"context":{"library":{"name":"analytics.js","version":"next-1.84.3"},"locale":"en-GB","page":{"path":"/local/%[1]d","title":"Bridge vote"},`+
			`"userAgent":"Mozilla/5.0 (Macintosh; Intel Mac OS X 14_5) AppleWebKit/605.1.15 (KHTML, like Gecko)"},`+
			`"timestamp":"2026-11-03T20:41:07.%03[1]dZ","messageId":"0b0e7d52-77c1-4f0e-a3d9-%012[2]x"}`, i, i*7919))
	}
	compact := `{"batch":[` + strings.Join(events, ",") + `],"sentAt":"2026-11-03T20:41:55.000Z"}`
	for name, body := range map[string]string{
		"compact": compact,
		"spaced":  strings.NewReplacer(`":`, `": `, `,"`, `, "`).Replace(compact),
		"merged":  `{"context":{"app":"news"},` + compact[1:],
	} {
		b.Run(name, func(b *testing.B) {
			var p Parser
			body, out, arrival := []byte(body), make([]byte, 0, 1<<20), &Arrival{ReceivedAt: time.Now(), Source: "web"}
			b.SetBytes(int64(len(body)))
			b.ReportAllocs()
			for b.Loop() {
				err := p.Scan(body, true)
				if events, _, _ := p.Build(out, arrival); err != nil || len(events) != 100 {
					b.Fatal(len(events), err)
				}
				p.Reset()
			}
		})
	}
}
