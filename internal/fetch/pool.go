package fetch

import (
	"container/heap"
	"time"
)

// smallShare is how many slots a batch may hold and still draw on the pool's spare ones.
const smallShare = 16

// A pool hands a store's slots to batches. A free slot goes to the batch that holds fewest, so each
// gets an equal share however many keys it has.
type pool struct {
	// busy includes hedges.
	slots, busy, hedges int
	// queued counts flights that have yet to start.
	queued int
	// line has the batches with a queue.
	line line
}

// A share is a batch's standing in the pool.
type share struct {
	// queue may still list flights that have started for another batch, or ended.
	queue    []*flight
	held     int
	position int // in the line, or -1
}

func (p *pool) free() int { return p.slots - p.busy }

// spare is how many slots are kept for hedges, and how many more for small batches. Without them
// both would have to wait whenever large batches had filled the pool with slow reads.
func (p *pool) spare() int { return p.slots / 16 }

// canHedge keeps hedges out of the small batches' slots, since they hang too when the store does.
func (p *pool) canHedge() bool { return p.free() > 0 && (p.hedges < p.spare() || p.free() > p.spare()) }

func (p *pool) canStart(b *batch) bool {
	kept := max(0, p.spare()-p.hedges)
	if b.held >= min(smallShare, p.spare()) {
		kept += p.spare()
	}
	return p.free() > kept
}

func (p *pool) add(b *batch) {
	if len(b.queue) > 0 {
		heap.Push(&p.line, b)
	}
}

func (p *pool) remove(b *batch) {
	b.queue = nil
	if b.position >= 0 {
		heap.Remove(&p.line, b.position)
	}
}

// next takes the flight whose turn it is off the queue, if there is a slot for it.
func (p *pool) next() (*flight, *batch) {
	for len(p.line) > 0 && p.canStart(p.line[0]) {
		b := p.line[0]
		f := b.queue[0]
		b.queue = b.queue[1:]
		if len(b.queue) == 0 {
			p.remove(b)
		}
		if f.queued() {
			p.queued--
			return f, b
		}
	}
	return nil, nil
}

func (p *pool) take(owner *batch) { p.move(owner, +1) }
func (p *pool) give(owner *batch) { p.move(owner, -1) }

func (p *pool) move(owner *batch, n int) {
	p.busy += n
	if owner == nil {
		p.hedges += n
		return
	}
	owner.held += n
	if owner.position >= 0 {
		heap.Fix(&p.line, owner.position)
	}
}

// wait estimates how much the batches in line would delay a new one of that many reads. With equal
// shares, none of them starts more reads meanwhile than the new one does.
func (p *pool) wait(reads int, perRead time.Duration) time.Duration {
	ahead := 0
	for _, b := range p.line {
		ahead += min(len(b.queue), reads)
	}
	return perRead * time.Duration(ahead) / time.Duration(p.slots-p.spare())
}

// A line is a heap.Interface.
type line []*batch

func (l line) Len() int { return len(l) }

func (l line) Less(i, j int) bool {
	if l[i].held != l[j].held {
		return l[i].held < l[j].held
	}
	// With more batches than slots, most hold none.
	if len(l[i].queue) != len(l[j].queue) {
		return len(l[i].queue) < len(l[j].queue)
	}
	return l[i].deadline.Before(l[j].deadline)
}

func (l line) Swap(i, j int) {
	l[i], l[j] = l[j], l[i]
	l[i].position, l[j].position = i, j
}

func (l *line) Push(x any) {
	b := x.(*batch)
	b.position = len(*l)
	*l = append(*l, b)
}

func (l *line) Pop() any {
	last := len(*l) - 1
	b := (*l)[last]
	(*l)[last], *l, b.position = nil, (*l)[:last], -1
	return b
}
