// Package testbed runs Hotpath and the real servers around it on loopback, for tests and
// benchmarks. Whatever it starts ends with the test.
package testbed

import (
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync"
	"time"
)

// T is the part of testing.T that a benchmark can offer too.
type T interface {
	Helper()
	Logf(format string, args ...any)
	Fatalf(format string, args ...any)
	Failed() bool
	Cleanup(func())
	TempDir() string
}

// Patience is how long anything may take before a test gives up. It is no speed limit.
const Patience = 90 * time.Second

// BuildPatience is Patience for a command that compiles, whose cache may be empty.
const BuildPatience = 8 * time.Minute

// Must ends the test on an error.
func Must(t T, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

// WaitFor polls until condition holds.
func WaitFor(t T, what string, condition func() bool) {
	t.Helper()
	for giveUp := time.Now().Add(Patience); !condition(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(giveUp) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// root is found before any test can change the working folder.
var root = findRoot()

func findRoot() string {
	dir, _ := os.Getwd()
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			break
		}
	}
	return dir
}

// Path is the absolute path of a file in the repository.
func Path(name string) string { return filepath.Join(root, name) }

// Tool finds a program that scripts/tools installed, or one on PATH. A missing one is a failure.
func Tool(t T, name string) string {
	t.Helper()
	path, err := exec.LookPath(Path(".tools/bin/" + name))
	if err != nil {
		path, err = exec.LookPath(name)
	}
	if err != nil {
		t.Fatalf("%s is missing; scripts/tools installs it", name)
	}
	return path
}

// FreeAddress returns a loopback host:port for a server that is yet to start, or to start again.
// It lies below the range that kernels give to outgoing connections, so none of those takes it.
func FreeAddress(t T) string {
	t.Helper()
	for range 100 {
		port := 10000 + rand.IntN(20000)
		if _, taken := handedOut.LoadOrStore(port, true); taken {
			continue
		}
		if listener, err := net.Listen("tcp", "127.0.0.1:"+strconv.Itoa(port)); err == nil {
			Must(t, listener.Close())
			return listener.Addr().String()
		}
	}
	t.Fatalf("found no free port")
	return ""
}

var handedOut sync.Map

// Port is the port of a host:port.
func Port(address string) string {
	_, port, _ := net.SplitHostPort(address)
	return port
}

// WriteFile writes a file, and the folders above it, and returns its path.
func WriteFile(t T, dir, name, text string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	Must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	Must(t, os.WriteFile(path, []byte(text), 0o644))
	return path
}
