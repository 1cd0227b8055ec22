package upgrade

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
)

// A Predecessor is the process that started this one. A nil one stands for an ordinary start.
type Predecessor struct {
	// Events is the second link.
	Events    net.Conn
	control   controlLink
	listeners *Listeners
	ready     bool
}

// Inherit returns this process's predecessor, or nil.
func Inherit() (*Predecessor, error) {
	text := os.Getenv(variable)
	if text == "" {
		return nil, nil
	}
	_ = os.Unsetenv(variable) // It is not meant for any process that this one starts.
	var in inheritance
	if err := json.Unmarshal([]byte(text), &in); err != nil || in.Version != protocolVersion {
		return nil, fmt.Errorf("%s is not from a release that this one can take over from; restart the server instead", variable)
	}
	control, err := inherit(firstDescriptor, net.FileConn)
	if err != nil {
		return nil, err
	}
	events, err := inherit(firstDescriptor+1, net.FileConn)
	if err != nil {
		return nil, err
	}
	p := &Predecessor{Events: events, control: newControlLink(control), listeners: newListeners()}
	for i, k := range in.Listeners {
		p.listeners.inherited[k], err = inherit(firstDescriptor+2+i, net.FileListener)
		if err != nil {
			return nil, err
		}
	}
	return p, nil
}

func inherit[T any](descriptor int, open func(*os.File) (T, error)) (T, error) {
	file := os.NewFile(uintptr(descriptor), "inherited socket")
	defer file.Close()
	return open(file)
}

// Listeners returns those that were inherited, if any.
func (p *Predecessor) Listeners() *Listeners {
	if p == nil {
		return newListeners()
	}
	return p.listeners
}

func (p *Predecessor) agree(step, text string) error {
	err := p.control.send(step, text)
	if err == nil {
		_, err = p.control.receive()
	}
	if err != nil {
		return fmt.Errorf("lost the old process during the upgrade: %w", err)
	}
	return nil
}

// AskForFolder returns once the predecessor does not hold the data folder. Events wait from then on.
func (p *Predecessor) AskForFolder(dir string) error { return p.agree(stepFolder, dir) }

// Ready says that this process is serving, and returns once it has taken the predecessor's place.
func (p *Predecessor) Ready() error {
	closeAll(p.listeners.inherited)
	if err := p.agree(stepReady, ""); err != nil {
		return err
	}
	p.ready = true
	return nil
}

// Fail tells the predecessor why this process will not start.
func (p *Predecessor) Fail(reason error) {
	if p != nil {
		_ = p.control.send(stepFailed, reason.Error()) // It also sees this process end.
	}
}

// AwaitExit waits until a predecessor that was replaced has finished its requests, or ctx ends.
func (p *Predecessor) AwaitExit(ctx context.Context) {
	if p == nil {
		return
	}
	if p.ready {
		defer context.AfterFunc(ctx, func() { _ = p.control.conn.Close() })()
		_, _ = io.Copy(io.Discard, p.control.conn)
	}
	_ = p.Events.Close()
}
