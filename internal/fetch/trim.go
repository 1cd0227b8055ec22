package fetch

import (
	"time"

	"hotpath/internal/platform/goruntime"
)

// trimAfter is the calm that must follow trouble before memory is handed back.
const trimAfter = 2500 * time.Millisecond

func (s *Store) noteRefusal() {
	s.counts.Refused++
	s.trimLater()
}

// trimLater returns to the system what a spike or an outage took, once it is over.
func (s *Store) trimLater() {
	if s.trim == nil {
		s.trim = time.AfterFunc(trimAfter, func() {
			s.closeIdleConnections()
			goruntime.ReturnMemory()
		})
	}
	s.trim.Reset(trimAfter)
}

func (s *Store) closeIdleConnections() {
	if client, ok := s.reader.(interface{ CloseIdleConnections() }); ok {
		client.CloseIdleConnections()
	}
}
