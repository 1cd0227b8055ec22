package testbed

import (
	"cmp"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// The credentials that every started process has, and that MinIO accepts.
const (
	AccessKey = "testkey"
	SecretKey = "testsecret"
	Region    = "us-east-1"
)

// AWSEnv keeps an AWS client away from real accounts and from instance metadata. A client that
// lacks an endpoint gets a closed port on loopback.
var AWSEnv = []string{
	"AWS_ACCESS_KEY_ID=" + AccessKey, "AWS_SECRET_ACCESS_KEY=" + SecretKey, "AWS_REGION=" + Region,
	"AWS_EC2_METADATA_DISABLED=true", "AWS_ENDPOINT_URL=http://127.0.0.1:1",
	"AWS_CONFIG_FILE=" + os.DevNull, "AWS_SHARED_CREDENTIALS_FILE=" + os.DevNull,
}

// googleEnv does the same for a Google client, which finds credentials that it cannot read.
var googleEnv = []string{"GOOGLE_APPLICATION_CREDENTIALS=" + os.DevNull, "GCE_METADATA_HOST=127.0.0.1:1"}

// A Command says how to run a program.
type Command struct {
	Args []string
	Dir  string
	// Env adds to an environment that has AWSEnv and none of Hotpath's own variables.
	Env []string
	// CPUs pins the program, in the syntax of taskset.
	CPUs string
	// Patience is how long to wait for the program to end, if not the package's Patience.
	Patience time.Duration
}

// Cmd returns the command, ready to start.
func (c Command) Cmd() *exec.Cmd {
	args := c.Args
	if c.CPUs != "" {
		args = append([]string{"taskset", "-c", c.CPUs}, args...)
	}
	cmd := exec.Command(args[0], args[1:]...)
	inherited := slices.DeleteFunc(os.Environ(), func(v string) bool {
		return strings.HasPrefix(v, "PORT=") || strings.HasPrefix(v, "AWS_") || strings.HasPrefix(v, "HOTPATH_") || strings.HasPrefix(v, "OTEL_")
	})
	cmd.Dir, cmd.Env = c.Dir, slices.Concat(inherited, AWSEnv, googleEnv, c.Env)
	return cmd
}

// Run runs the command to its end, and returns its exit status and all that it printed.
func (c Command) Run(t T) (status int, output string) {
	t.Helper()
	p := c.Start(t)
	return p.Wait(), p.Output()
}

// Output is Run for a command that must succeed.
func (c Command) Output(t T) string {
	t.Helper()
	status, output := c.Run(t)
	if status != 0 {
		t.Fatalf("%v exited with %d:\n%s", c.Args, status, output)
	}
	return output
}

// A Process is a started Command.
type Process struct {
	t        T
	cmd      *exec.Cmd
	log      string
	done     chan struct{}
	patience time.Duration
}

// Start starts the command. If the test fails, the end of its output is logged.
func (c Command) Start(t T) *Process {
	t.Helper()
	p := &Process{t: t, cmd: c.Cmd(), log: filepath.Join(t.TempDir(), "output"), done: make(chan struct{})}
	p.patience = cmp.Or(c.Patience, Patience)
	log, err := os.Create(p.log)
	Must(t, err)
	defer log.Close()
	p.cmd.Stdout, p.cmd.Stderr = log, log
	Must(t, p.cmd.Start())
	go func() {
		_ = p.cmd.Wait() // Wait gives the status.
		close(p.done)
	}()
	t.Cleanup(func() {
		// SIGTERM first, so that a server such as nginx takes its workers along.
		p.Signal(syscall.SIGTERM)
		select {
		case <-p.done:
		case <-time.After(time.Second):
			p.Kill()
		}
		if output := p.Output(); t.Failed() {
			t.Logf("%s printed:\n%s", filepath.Base(c.Args[0]), output[max(0, len(output)-4000):])
		}
	})
	return p
}

// Serve starts the command and waits until it accepts connections at address.
func (c Command) Serve(t T, address string) *Process {
	t.Helper()
	p := c.Start(t)
	p.WaitFor(address+" to listen", func() bool {
		conn, err := net.Dial("tcp", address)
		return err == nil && conn.Close() == nil
	})
	return p
}

// WaitFor polls until condition holds, and fails at once if the process ends first.
func (p *Process) WaitFor(what string, condition func() bool) {
	p.t.Helper()
	WaitFor(p.t, what, func() bool {
		exited := p.Exited()
		holds := condition()
		if exited && !holds {
			p.t.Fatalf("%v ended while waiting for %s", p.cmd.Args, what)
		}
		return holds
	})
}

// PID is the process's id.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Exited reports whether the process has ended.
func (p *Process) Exited() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

// Signal sends a signal, unless the process has ended.
func (p *Process) Signal(signal os.Signal) { _ = p.cmd.Process.Signal(signal) }

// Wait returns the exit status.
func (p *Process) Wait() int {
	p.t.Helper()
	select {
	case <-p.done:
	case <-time.After(p.patience):
		p.t.Fatalf("%v did not end in %v", p.cmd.Args, p.patience)
	}
	return p.cmd.ProcessState.ExitCode()
}

// Stop sends SIGTERM and returns the exit status.
func (p *Process) Stop() int {
	p.t.Helper()
	p.Signal(syscall.SIGTERM)
	return p.Wait()
}

// Kill ends the process at once.
func (p *Process) Kill() {
	_ = p.cmd.Process.Kill()
	<-p.done
}

// Output is all that the process has printed so far.
func (p *Process) Output() string {
	output, _ := os.ReadFile(p.log)
	return string(output)
}

// CPUTime waits for the process to end, and returns all the time that it had on a core.
func (p *Process) CPUTime() time.Duration {
	p.t.Helper()
	p.Wait()
	return p.cmd.ProcessState.UserTime() + p.cmd.ProcessState.SystemTime()
}

// Memory returns the resident size in bytes, now and at its peak. It works on Linux only.
func (p *Process) Memory() (now, peak int64) {
	p.t.Helper()
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.PID()))
	Must(p.t, err)
	field := func(name string) int64 {
		kb, _ := strconv.ParseInt(string(regexp.MustCompile(name + `:\s+(\d+)`).FindSubmatch(status)[1]), 10, 64)
		return kb << 10
	}
	return field("VmRSS"), field("VmHWM")
}
