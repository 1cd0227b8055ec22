package streams

import (
	"net/http"
	"slices"
	"sync"
	"time"

	"hotpath/internal/platform/route"
)

// A follower carries a stream on the goroutine that net/http gave its request.
type follower struct {
	woken chan struct{}

	// net/http forbids any use of a reply after its handler has returned, and cut may come late.
	mu      sync.Mutex
	control *http.ResponseController // nil once cut or finished
}

// Follow sends the stream of a reply whose head and body are already in w.
func (s *Set) Follow(w http.ResponseWriter, r *http.Request, stream route.Stream) {
	defer stream.Close()
	if r.Method == http.MethodHead {
		return
	}
	control := http.NewResponseController(w)
	f := &follower{woken: make(chan struct{}, 1), control: control}
	s.add(f)
	defer s.remove(f)
	defer f.release()
	stream.Start(f.wake, f.cut)
	for {
		chunk, last := s.next(stream)
		for piece := range slices.Chunk(chunk, pieceSize) {
			f.setDeadline(time.Now().Add(s.writeTimeout))
			if _, err := w.Write(piece); err != nil {
				return
			}
		}
		if len(chunk) > 0 && !last {
			continue
		}
		if control.Flush() != nil || last {
			return
		}
		f.setDeadline(time.Time{})
		select {
		case <-f.woken:
		case <-r.Context().Done():
			return
		}
	}
}

func (f *follower) wake() {
	select {
	case f.woken <- struct{}{}:
	default:
	}
}

func (f *follower) setDeadline(at time.Time) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.control != nil {
		_ = f.control.SetWriteDeadline(at)
	}
}

func (f *follower) cut() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.control != nil {
		_ = f.control.SetWriteDeadline(time.Unix(1, 0))
		f.control = nil
	}
}

func (f *follower) release() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.control = nil
}
