package objstore

import (
	"context"
	"iter"
)

// openAhead is how many files are being opened while one is read.
const openAhead = 8

// Opened is the result of opening a file.
type Opened struct {
	File File
	Err  error
}

func (o Opened) close() {
	if o.Err == nil {
		_ = o.File.Close() // It was only read.
	}
}

// OpenEach yields the file of each item in order, and closes it afterwards. It opens the next few
// meanwhile, since a bucket takes far longer to answer than a small file takes to read.
func OpenEach[T any](ctx context.Context, items iter.Seq[T], open func(context.Context, T) (File, error)) iter.Seq2[T, Opened] {
	type opening struct {
		item   T
		result chan Opened
	}
	return func(yield func(T, Opened) bool) {
		ctx, cancel := context.WithCancel(ctx)
		var queue []opening
		defer func() {
			cancel()
			for _, unread := range queue {
				(<-unread.result).close()
			}
		}()
		yieldFirst := func() bool {
			first := queue[0]
			queue = queue[1:]
			opened := <-first.result
			defer opened.close()
			return yield(first.item, opened)
		}

		for item := range items {
			result := make(chan Opened, 1)
			go func() {
				file, err := open(ctx, item)
				result <- Opened{file, err}
			}()
			queue = append(queue, opening{item, result})
			if len(queue) > openAhead && !yieldFirst() {
				return
			}
		}
		for len(queue) > 0 {
			if !yieldFirst() {
				return
			}
		}
	}
}
