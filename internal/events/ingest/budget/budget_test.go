package budget_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/events/ingest/budget"
)

// Crowds of stalled and slow uploads are tested through ingest's routes.

func TestOneSourceLeavesRoomForAnother(t *testing.T) {
	b := budget.New()
	b.SetLimit(64 << 20)
	reserve := func(source string) bool {
		loan := b.NewLoan()
		loan.MoveTo(b.ShareOf(source))
		return loan.Reserve(1 << 20)
	}
	for reserve("greedy") {
		require.LessOrEqual(t, b.InUse(), 64<<20)
	}
	assert.Greater(t, b.InUse(), 32<<20)
	assert.True(t, reserve("other"))
}

func TestABodyIsReadWithinItsLimitAndTheBudget(t *testing.T) {
	const limit = 64 << 10
	for name, c := range map[string]struct {
		budget, size, announced int
		want                    error
	}{
		"announced":        {1 << 20, limit, limit, nil},
		"unannounced":      {1 << 20, limit, -1, nil},
		"a byte too long":  {1 << 20, limit + 1, -1, budget.ErrOverLimit},
		"too little spare": {limit / 2, limit, -1, budget.ErrExhausted},
	} {
		b := budget.New()
		b.SetLimit(c.budget)
		loan := b.NewLoan()
		body, err := loan.Receive(strings.NewReader(strings.Repeat("x", c.size)), c.announced, limit)
		require.ErrorIs(t, err, c.want, name)
		if err == nil {
			assert.Len(t, body.Bytes, c.size, name)
		}
		loan.End()
		assert.Zero(t, b.InUse(), name)
	}
}
