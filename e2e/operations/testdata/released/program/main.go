// Command program uses every released name of the Go API, with its released type.
package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"

	"hotpath"
	"hotpath/pool"
)

var (
	run     func(...hotpath.Option)                                                             = hotpath.Main
	mount   func(string, http.Handler) hotpath.Option                                           = hotpath.Mount
	newTask func(int) *pool.Task                                                                = pool.NewTask
	runTask func(*pool.Task, context.Context, int, func(context.Context, int, int) error) error = (*pool.Task).Run
)

func main() {
	task := newTask(7)
	run(mount("GET /sum", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var sum atomic.Int64
		err := runTask(task, r.Context(), 100, func(_ context.Context, from, to int) error {
			for i := from; i < to; i++ {
				sum.Add(int64(i))
			}
			return nil
		})
		if errors.Is(err, pool.ErrBusy) || errors.Is(err, pool.ErrTooLate) {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		fmt.Fprint(w, sum.Load())
	})))
}
