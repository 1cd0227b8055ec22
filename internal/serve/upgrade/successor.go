package upgrade

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"syscall"
	"time"
)

const (
	// startLimit is how long a new process may take to ask for the data folder, or else to be ready.
	startLimit = time.Minute
	// folderLimit is how long it may take from having the folder to being ready. Events wait meanwhile.
	folderLimit = 20 * time.Second
)

// A Successor is a process that this one has started to take its place.
type Successor struct {
	// Events is the second link.
	Events  net.Conn
	control controlLink
	cmd     *exec.Cmd
}

// Start runs the program that this process's command line names now, with the same arguments.
func Start(listeners *Listeners, environment []string) (*Successor, error) {
	if os.Getpid() == 1 {
		return nil, errors.New("this is the first process of a container, which would end with it; replace the container instead")
	}
	var theirs []*os.File
	defer func() {
		for _, file := range theirs {
			_ = file.Close()
		}
	}()
	var links []net.Conn
	fail := func(err error) (*Successor, error) {
		for _, link := range links {
			_ = link.Close()
		}
		return nil, err
	}
	for range 2 {
		link, other, err := socketPair()
		if err != nil {
			return fail(err)
		}
		links, theirs = append(links, link), append(theirs, other)
	}
	in := inheritance{Version: protocolVersion}
	for k, listener := range listeners.bound {
		file, err := duplicate(listener.(syscall.Conn))
		if err != nil {
			return fail(err)
		}
		in.Listeners, theirs = append(in.Listeners, k), append(theirs, file)
	}

	text, _ := json.Marshal(in) // It cannot fail.
	cmd := exec.Command(os.Args[0], os.Args[1:]...)
	cmd.Env = append(environment, variable+"="+string(text))
	cmd.Stdout, cmd.Stderr, cmd.ExtraFiles = os.Stdout, os.Stderr, theirs
	if err := cmd.Start(); err != nil {
		return fail(err)
	}
	return &Successor{control: newControlLink(links[0]), Events: links[1], cmd: cmd}, nil
}

// PID is the process's id.
func (s *Successor) PID() int { return s.cmd.Process.Pid }

// AwaitReady calls release if the successor needs a data folder, and returns nil once it is
// serving. After an error the successor has ended.
func (s *Successor) AwaitReady(ctx context.Context, release func(dir string) error) error {
	defer context.AfterFunc(ctx, func() { _ = s.control.conn.Close() })()
	limit := startLimit
	for {
		_ = s.control.conn.SetDeadline(time.Now().Add(limit))
		m, err := s.control.receive()
		if err != nil {
			return s.kill(ctx, err, limit)
		}
		if m.Step == stepReady {
			return nil
		}
		if err := release(m.Text); err != nil {
			return s.kill(ctx, err, limit)
		}
		limit = folderLimit
		_ = s.control.conn.SetDeadline(time.Now().Add(limit))
		if err := s.control.send(stepFolder, ""); err != nil {
			return s.kill(ctx, err, limit)
		}
	}
}

// Confirm lets a successor that is ready take this process's place. After an error it has ended.
func (s *Successor) Confirm(ctx context.Context) error {
	if err := s.control.send(stepReady, ""); err != nil {
		return s.kill(ctx, err, 0)
	}
	return nil
}

// kill ends the successor, and explains the error that was the reason.
func (s *Successor) kill(ctx context.Context, cause error, limit time.Duration) error {
	_ = s.cmd.Process.Kill()
	_ = s.cmd.Wait() // Once it has ended, so has its lock on the data folder.
	s.Close()
	switch {
	case ctx.Err() != nil:
		return errors.New("the server was told to stop")
	case errors.Is(cause, os.ErrDeadlineExceeded):
		return fmt.Errorf("the new process was not ready within %v", limit)
	case errors.Is(cause, io.EOF), errors.Is(cause, syscall.ECONNRESET), errors.Is(cause, syscall.EPIPE):
		return fmt.Errorf("the new process ended before it was ready (%v)", s.cmd.ProcessState)
	}
	return fmt.Errorf("the new process did not start: %w", cause)
}

// Close tells the successor that this process has finished its requests.
func (s *Successor) Close() {
	_ = s.control.conn.Close()
	_ = s.Events.Close()
}
