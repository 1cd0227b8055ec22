// Package peopletest makes up a shop's month of events, and knows who really did each of them.
//
// Its answers come from that knowledge, and never from the rule of package people. So they can
// judge the views in any engine, over any sink.
package peopletest

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"time"
)

// Days is the length of a month.
const Days = 30

// Start is the month's first moment, on a Monday.
var Start = time.Date(2024, time.January, 1, 0, 0, 0, 0, time.UTC)

// Sources are the names of those that send the events.
var Sources = []string{"web", "app", "server"}

// An Event is one that a node has stored.
type Event struct {
	Source, Line string
	// Repeat is for one that came before, and now reaches another node.
	Repeat bool
}

// A Month is what happened.
type Month struct {
	random *rand.Rand
	emit   func(Event)
	// late has the events that arrive on the next day.
	late []Event

	people []*person
	// kiosk stands for whoever uses it without logging in.
	kiosk *person
	facts []fact
}

// A person is a human being, or what cannot be told from one.
type person struct {
	// userIDs has the latest last, and is empty before they sign up.
	userIDs []string
	devices []string
	// tablet is the one that they share with their family, if any, and shift their time of day on it.
	tablet string
	shift  int
}

// id is what the views must call them.
func (p *person) id() string {
	if len(p.userIDs) == 0 {
		return p.devices[0]
	}
	return p.userIDs[len(p.userIDs)-1]
}

// A fact is an event that no bot sent.
type fact struct {
	// who is nil if nothing in the event could tell.
	who      *person
	at       time.Duration
	event    string
	page     string
	campaign string
	cents    int
}

// NewMonth gives emit about six events for each visit, one day after another. The same arguments make the same month.
func NewMonth(seed uint64, visitsADay int, emit func(Event)) *Month {
	m := &Month{random: rand.New(rand.NewPCG(seed, 0)), emit: emit}
	m.kiosk = &person{devices: []string{"kiosk"}}
	for i := range 8 { // Enough people use the kiosk for it to be a crowd's.
		p := m.newPerson()
		p.userIDs = []string{fmt.Sprint("staff-", i)}
		m.visitKiosk(p, time.Duration(i)*time.Hour)
	}
	for day := range Days {
		m.emitLate()
		for range visitsADay {
			m.visit(time.Duration(day) * 24 * time.Hour)
		}
	}
	m.emitLate()
	return m
}

func (m *Month) emitLate() {
	for _, e := range m.late {
		m.emit(e)
	}
	m.late = m.late[:0]
}

func (m *Month) oneIn(n int) bool { return m.random.IntN(n) == 0 }

func (m *Month) upTo(d time.Duration) time.Duration {
	return time.Duration(m.random.Int64N(d.Milliseconds())) * time.Millisecond
}

func (m *Month) pick(texts ...string) string { return texts[m.random.IntN(len(texts))] }

func (m *Month) newUUID() string {
	id := hex.EncodeToString(binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, m.random.Uint64()), m.random.Uint64()))
	return id[:8] + "-" + id[8:12] + "-" + id[12:16] + "-" + id[16:20] + "-" + id[20:]
}

func (m *Month) newUserID() string { return fmt.Sprintf("user-%012x", m.random.Int64N(1<<48)) }

func (m *Month) newPerson() *person {
	p := &person{devices: []string{m.newUUID()}, shift: m.random.IntN(shifts)}
	m.people = append(m.people, p)
	return p
}

// newFamily returns the first of several who have accounts, and a tablet between them.
func (m *Month) newFamily() *person {
	tablet, size := m.newUUID(), 2+m.random.IntN(shifts-1)
	for shift := range size {
		p := m.newPerson()
		p.userIDs, p.tablet, p.shift = []string{m.newUserID()}, tablet, shift
	}
	return m.people[len(m.people)-size]
}
