package step_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/events/erase/erased"
	"hotpath/internal/events/step"
	"hotpath/internal/events/step/consent"
	"hotpath/internal/events/step/filter"
)

// suffix adds its text to the value at the end of a line.
type suffix string

func (s suffix) Apply(e *step.Event) step.Verdict {
	scratch := e.Scratch()
	*scratch = append((*scratch)[:0], e.Line[:len(e.Line)-len(`"}`)]...)
	*scratch = append(*scratch, s+`"}`...)
	e.Replace(*scratch)
	return step.Pass
}

func run(chain step.Chain, line string) (step.Verdict, string) {
	var e step.Event
	e.Reset([]byte(line), 1)
	return chain.Run(&e), string(e.Line)
}

func erasing(t *testing.T, user string) *erased.List {
	change := new(erased.List).NewChange(time.Now(), func(id string) []string { return []string{id} })
	change.Erase(erased.User, user)
	list, err := new(erased.List).Merge(change.List())
	require.NoError(t, err)
	return list
}

func TestStepsApplyInOrder(t *testing.T) {
	verdict, line := run(step.Join(step.Of(suffix("1")), step.Of(suffix("2")), step.Chain{}, step.Of(suffix("3"))), `{"userId":"u"}`)
	assert.Equal(t, step.Pass, verdict)
	assert.Equal(t, `{"userId":"u123"}`, line)
}

func TestAnErasureKnowsAnIDAsItWasSentAndAsAStepLeavesIt(t *testing.T) {
	for user, want := range map[string]step.Verdict{"u": step.Erased, "u-hashed": step.Erased, "other": step.Pass} {
		verdict, _ := run(step.Erasure{List: erasing(t, user)}.Around(step.Of(suffix("-hashed"))), `{"userId":"u"}`)
		assert.Equal(t, want, verdict, user)
	}
}

func TestABlockIsSparedOnlyIfEveryStepSaysSo(t *testing.T) {
	block := step.Span{From: 10, Earliest: 100, Latest: 200}
	erasure := func(from uint64, after int64) step.Chain {
		return step.Erasure{List: erasing(t, "u"), CheckedFrom: from, CheckedAfter: after}.Around(step.Chain{})
	}
	within := step.Of(filter.Period{Since: 100, Until: 201})
	assert.True(t, step.Chain{}.Spares(block))
	assert.True(t, step.Join(within, erasure(10, 99)).Spares(block))
	for name, other := range map[string]step.Chain{
		"a step that does not say":         step.Of(suffix("")),
		"a filter":                         (&filter.Config{Types: []string{"track"}}).Chain(consent.Recipient{}),
		"a period that ends within it":     step.Of(filter.Period{Until: 200}),
		"an erasure after it was stored":   erasure(11, 99),
		"an erasure after it was received": erasure(10, 100),
	} {
		assert.False(t, step.Join(within, other).Spares(block), name)
	}
}
