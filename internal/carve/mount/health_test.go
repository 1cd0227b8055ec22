package mount

import (
	"context"
	"log/slog"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"hotpath/internal/carve/cpu"
	"hotpath/internal/platform/health/healthtest"
	"hotpath/internal/platform/route"
)

func TestPanicsAndRefusedJobsAreFound(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		opts := Options{Loopback: true, Log: slog.New(slog.DiscardHandler)}
		opts.SetDefaults()
		g := NewGuard(opts)
		g.pool = cpu.New(1, 1)
		handler := g.Wrap(route.Mount{Name: "sum", Handler: http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic("out of range") })}).Handler
		assert.Empty(t, healthtest.Findings(g.Assess))

		call(handler, nil)
		task := g.pool.NewTask(1)
		for range 5 {
			go task.Run(t.Context(), 2, func(context.Context, int, int) error { //nolint:errcheck // The pool counts what became of it.
				time.Sleep(time.Second)
				return nil
			})
		}
		time.Sleep(time.Minute)
		assert.Equal(t, []string{"failing PoolOverloaded", "warning HandlerPanics sum"}, healthtest.Findings(g.Assess))
	})
}
