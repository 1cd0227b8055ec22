package steps_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"hotpath/internal/events/event"
	"hotpath/internal/events/step"
	"hotpath/internal/testbed"
)

func BenchmarkChain(b *testing.B) {
	events := testbed.MixedEvents(1000, "id")
	for i := range events {
		private := fmt.Sprintf(`"context":{"ip":"198.51.%d.%d","traits":{"email":"Reader-%d@example.com"},`, i%200, i%250, i*7919)
		events[i] = strings.Replace(events[i], `"context":{`, private, 1)
	}
	var p event.Parser
	require.NoError(b, p.Scan([]byte(testbed.Batch(events...)), true))
	built, _, err := p.Build(nil, &event.Arrival{ReceivedAt: time.Now(), Source: "web"})
	require.NoError(b, err)

	for name, text := range map[string]string{
		"seldom": `steps: [{if: {$.event: Checkout Begun}, set: {$.event: Checkout Started}}, {move: {$.properties.sku: $.properties.id}},
  {remove: [$.properties.debug, $.context.page.debug]}]`,
		"always":  `steps: [{set: {$.properties.plan: pro}}]`,
		"privacy": `privacy: {drop: [$..password], hash: [$..email], ip: mask}`,
	} {
		b.Run(name, func(b *testing.B) {
			s, err := check(b, text)
			require.NoError(b, err)
			chain := step.Join(s.Steps.Chain(), s.rules.AtIntake())
			var e step.Event
			b.ReportAllocs()
			for i := 0; b.Loop(); i++ {
				e.Reset(built[i%len(built)].Line, 0)
				chain.Run(&e)
			}
		})
	}
}
