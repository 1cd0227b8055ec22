package actions

import (
	"slices"
	"sync"

	"hotpath/internal/events/sink"
)

// maxCrashes is how often an event may crash the child by itself.
const maxCrashes = 3

// A task is one subscription's work on one event.
type task struct {
	Subscription int `json:"subscription"`
	// Key must be the same throughout a batch.
	Key string `json:"key"`
	// IsUpdate is for an identify or a group. Some actions keep only a user's last one of a batch, so it has at most one.
	IsUpdate bool `json:"isUpdate"`

	done    bool
	refusal string
	// limit, if set, is the size of the next batch that begins with this task, during the search for an event at fault.
	limit int
	// isSuspect says that the child has crashed while it had the task. crashes counts the times that it had no other.
	isSuspect bool
	crashes   int
}

func (t *task) isOpen() bool { return !t.done && t.refusal == "" }

// A memory has the tasks of a batch's events, so that a retry repeats only those that failed. An
// event's tasks are touched only by its lane.
type memory struct {
	mu    sync.Mutex
	batch string
	tasks map[uint64][]task
}

// of returns nil for each record that has not been matched yet.
func (m *memory) of(r sink.Request) [][]task {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.tasks == nil || m.batch != r.Batch.Name {
		m.batch, m.tasks = r.Batch.Name, map[uint64][]task{}
	}
	tasks := make([][]task, len(r.Records))
	for place, record := range r.Records {
		tasks[place] = m.tasks[record.Seq]
	}
	return tasks
}

func (m *memory) keep(records []sink.Record, tasks [][]task) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for i, record := range records {
		m.tasks[record.Seq] = tasks[i]
	}
}

// A plan is a request's events with their tasks.
type plan struct {
	records []sink.Record
	tasks   [][]task
	// front is the first event that may have an open task.
	front int
}

// A job is one call of an action.
type job struct {
	records []sink.Record
	tasks   []*task
}

func (p *plan) firstOpen(place int) *task {
	if i := slices.IndexFunc(p.tasks[place], func(t task) bool { return t.isOpen() }); i >= 0 {
		return &p.tasks[place][i]
	}
	return nil
}

// next returns the first open task, with the later ones that may share its batch. None of those
// overtakes an open task of its own user. The job is empty if no task is open.
func (p *plan) next(s *summary) (j job) {
	for p.front < len(p.records) && p.firstOpen(p.front) == nil {
		p.front++
	}
	if p.front == len(p.records) {
		return j
	}
	first := p.firstOpen(p.front)
	limits := s.Subscriptions[first.Subscription]
	most := max(1, limits.BatchEvents)
	if first.limit > 0 {
		most = first.limit
	}

	var heldUp map[string]bool // by user
	size := 0
	for place := p.front; place < len(p.records) && len(j.tasks) < most; place++ {
		t, record := p.firstOpen(place), p.records[place]
		if t == nil {
			continue
		}
		joins := t.Subscription == first.Subscription && t.Key == first.Key && (len(heldUp) == 0 || !heldUp[string(record.Line.Key())])
		if joins {
			size += len(record.Line)
			if size > limits.BatchBytes && t != first {
				break
			}
			j.records, j.tasks = append(j.records, record), append(j.tasks, t)
		}
		if tasks := p.tasks[place]; !joins || t.IsUpdate || t != &tasks[len(tasks)-1] {
			if heldUp == nil {
				heldUp = map[string]bool{}
			}
			heldUp[string(record.Line.Key())] = true
		}
	}
	return j
}

// halve has the job's tasks tried in two batches.
func (j *job) halve() {
	for _, t := range j.tasks {
		t.limit = (len(j.tasks) + 1) / 2
	}
}

// survey sorts the events' places by what has become of them. An event is refused once it has no open task.
func (p *plan) survey() (unsent, withheld []int, firstRefused int) {
	firstRefused = -1
	for place, tasks := range p.tasks {
		switch {
		case len(tasks) == 0:
			withheld = append(withheld, place)
		case slices.ContainsFunc(tasks, func(t task) bool { return !t.done }):
			unsent = append(unsent, place)
			if firstRefused < 0 && p.firstOpen(place) == nil {
				firstRefused = place
			}
		}
	}
	return unsent, withheld, firstRefused
}
