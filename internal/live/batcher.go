package live

import (
	"context"
	"sync"
)

// A Batcher is for a source whose server can answer many questions in one round trip. It sends one
// batch at a time, of those that are waiting, so a lone question is not held back.
type Batcher[Question, Answer any] struct {
	waiting chan *call[Question, Answer]
	stop    context.CancelFunc
	running sync.WaitGroup
}

type call[Question, Answer any] struct {
	ctx      context.Context
	question Question
	answer   chan Answer
}

// NewBatcher returns a running Batcher. send returns an answer for each of up to `most` questions.
func NewBatcher[Question, Answer any](most int, send func(context.Context, []Question) []Answer) *Batcher[Question, Answer] {
	ctx, stop := context.WithCancel(context.Background())
	b := &Batcher[Question, Answer]{waiting: make(chan *call[Question, Answer], most), stop: stop}
	b.running.Go(func() {
		for ctx.Err() == nil {
			calls := b.gather(ctx, most)
			if len(calls) == 0 {
				continue
			}
			questions := make([]Question, len(calls))
			for i, c := range calls {
				questions[i] = c.question
			}
			for i, answer := range send(ctx, questions) {
				calls[i].answer <- answer
			}
		}
	})
	return b
}

// gather waits for one call, and takes those behind it. It leaves out any that has been given up.
func (b *Batcher[Question, Answer]) gather(ctx context.Context, most int) (calls []*call[Question, Answer]) {
	for len(calls) == 0 || len(calls) < most && len(b.waiting) > 0 {
		select {
		case c := <-b.waiting:
			if c.ctx.Err() == nil {
				calls = append(calls, c)
			}
		case <-ctx.Done():
			return nil
		}
	}
	return calls
}

// Do fails only if ctx ends first.
func (b *Batcher[Question, Answer]) Do(ctx context.Context, question Question) (answer Answer, err error) {
	c := &call[Question, Answer]{ctx: ctx, question: question, answer: make(chan Answer, 1)}
	select {
	case b.waiting <- c:
	case <-ctx.Done():
		return answer, ctx.Err()
	}
	select {
	case answer = <-c.answer:
		return answer, nil
	case <-ctx.Done():
		return answer, ctx.Err()
	}
}

// Close cancels the batch that is under way, and waits for it.
func (b *Batcher[Question, Answer]) Close() {
	b.stop()
	b.running.Wait()
}
