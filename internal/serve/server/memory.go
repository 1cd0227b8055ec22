package server

import (
	"bytes"
	"net/http"
	"sync/atomic"

	"hotpath/internal/serve/server/quota"
)

// processMemory is for the heads and stalled streams of all listeners.
var processMemory = quota.NewPool(32 << 20)

func (s *Server) noteEviction() {
	s.warnOfMemory.Do(func() {
		s.opts.Log.Warn("long headers and stalled requests have taken all the memory that they may, so those of the clients that hold most are cut off")
	})
}

// lineCost is about what net/http needs for a header beside its text: a map's entry and a slice.
const lineCost = 128

// A headMeter charges a connection for the head that net/http reads from it, until that request ends.
// A head of short lines takes twenty times its size, so it is counted before it is parsed.
type headMeter struct {
	account *quota.Account
	// isReading is false from the end of a head to the end of its reply. While it is true, only the
	// goroutine that serves the connection reads from it.
	isReading atomic.Bool
	evicted   atomic.Bool
	cost      int
}

func (s *Server) newHeadMeter(c *conn) *headMeter {
	m := new(headMeter)
	m.account = s.opts.Memory.Open(func() {
		s.noteEviction()
		m.evicted.Store(true)
		_ = c.Close()
	})
	return m
}

func (m *headMeter) follow(state http.ConnState) {
	m.isReading.Store(state == http.StateNew || state == http.StateIdle)
	if state != http.StateActive {
		m.cost = 0
		m.account.Set(0)
	}
}

// count takes what has just been read. It waits while memory is short and the head is over its share.
func (m *headMeter) count(read []byte) {
	if !m.isReading.Load() {
		return
	}
	// Bytes that wait here are not parsed yet, and so are charged only afterwards.
	m.cost += 2*len(read) + lineCost*bytes.Count(read, []byte("\n"))
	for !m.evicted.Load() {
		room := m.account.MustWait(m.cost)
		if room == nil {
			break
		}
		<-room
	}
	m.account.Set(m.cost)
}
