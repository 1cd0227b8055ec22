//go:build unix

package testbed

import (
	"context"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"

	"hotpath/internal/platform/disk"
)

var upgradeResult = regexp.MustCompile(`msg="(?:upgraded;.* new_pid=(\d+)|upgrade failed.*)\n`)

// Upgrade sends SIGUSR2 to the process that serves now, and waits for the result. It returns the
// log's line about a failure, or "". The new process prints to the same Output.
func (h *Hotpath) Upgrade() (failure string) {
	h.t.Helper()
	before := len(upgradeResult.FindAllString(h.Output(), -1))
	Must(h.t, h.Serving().Signal(syscall.SIGUSR2))
	var results [][]string
	WaitFor(h.t, "the upgrade to end", func() bool {
		results = upgradeResult.FindAllStringSubmatch(h.Output(), -1)
		return len(results) > before
	})
	pid, err := strconv.Atoi(results[before][1])
	if err != nil {
		return results[before][0]
	}
	successor, err := os.FindProcess(pid)
	Must(h.t, err)
	h.successor = successor
	h.t.Cleanup(func() { _ = successor.Kill() })
	WaitFor(h.t, "the new process to answer", func() bool {
		r, _ := Try(http.MethodGet, h.AdminURL+"/api/server", "")
		return r.Status == http.StatusUnauthorized || strings.Contains(r.Body, `"pid":`+results[before][1]+",")
	})
	return ""
}

// Serving is the process that Start started or, after an Upgrade, its latest successor.
func (h *Hotpath) Serving() *os.Process {
	if h.successor != nil {
		return h.successor
	}
	return h.cmd.Process
}

// StopServing sends that process SIGTERM, and waits until it has left the default data folder.
func (h *Hotpath) StopServing() {
	h.t.Helper()
	Must(h.t, h.Serving().Signal(syscall.SIGTERM))
	unlock, err := disk.Lock(context.Background(), filepath.Join(h.Command.Dir, "data"), Patience, slog.New(slog.DiscardHandler))
	Must(h.t, err)
	Must(h.t, unlock())
}
