// Package upgrade starts the binary anew and hands it the listeners, so that no connection is refused.
//
// The new process inherits the sockets, and two links to the old one. On the first they agree:
//
//	new: "folder"   it has done all else that could fail, and needs this data folder
//	old: "folder"   it does not hold that folder any more
//	new: "ready"    it is serving
//	old: "ready"    it has let the new one take its place
//
// or the new one says "failed", with the reason. The second link is for the callers' own use.
package upgrade

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"
)

// variable holds an inheritance, as JSON.
const variable = "HOTPATH_UPGRADE"

// protocolVersion changes only if releases on either side could misunderstand each other.
const protocolVersion = 1

// An inheritance tells a new process what its descriptors are. The control link is 3, the events
// link 4, and the listeners follow.
type inheritance struct {
	Version   int   `json:"version"`
	Listeners []key `json:"listeners"`
}

const firstDescriptor = 3

const (
	stepFolder = "folder"
	stepReady  = "ready"
	stepFailed = "failed"
)

type message struct {
	Step string `json:"step"`
	// Text is the folder's path, or the reason for a failure.
	Text string `json:"text,omitempty"`
}

type controlLink struct {
	conn net.Conn
	in   *json.Decoder
}

func newControlLink(conn net.Conn) controlLink { return controlLink{conn, json.NewDecoder(conn)} }

func (l controlLink) send(step, text string) error {
	return json.NewEncoder(l.conn).Encode(message{step, text})
}

func (l controlLink) receive() (m message, err error) {
	if err := l.in.Decode(&m); err != nil {
		return m, err
	}
	switch m.Step {
	case stepFolder, stepReady:
		return m, nil
	case stepFailed:
		return m, errors.New(m.Text)
	}
	return m, fmt.Errorf("the other process said %.40q, which this release does not know", m.Step)
}
