package admin

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"hotpath/internal/platform/config"
	"hotpath/internal/platform/disk"
	"hotpath/internal/serve/server"
)

// A server leaves these in its data folder. The key opens the admin API to commands that the
// server's own user runs, whatever admin_token in the settings has been changed to.
const (
	addressFile = "admin.url"
	keyFile     = "admin.key"
	keyHeader   = "Hotpath-Admin-Key"
)

const (
	publishEvery = time.Second
	findTimeout  = 2 * time.Second
)

// Publish leaves the listener's URL and key in the data folder for [Dial], until Close. If it cannot,
// as on a full disk, it goes on trying.
func (s *Server) Publish(dataDir string) {
	s.dataDir = dataDir
	err := s.writeFiles()
	if err == nil {
		return
	}
	s.log.Warn("cannot leave the admin address in data_dir yet; until then, commands look for this server at admin_listen", "error", err)
	s.done.Go(func() {
		for err != nil {
			select {
			case <-time.After(publishEvery):
				err = s.writeFiles()
			case <-s.closed:
				return
			}
		}
	})
}

func (s *Server) writeFiles() error {
	if err := os.MkdirAll(s.dataDir, 0o750); err != nil {
		return err
	}
	if err := writeWhole(filepath.Join(s.dataDir, keyFile), string(s.key), 0o600); err != nil {
		return err
	}
	return writeWhole(filepath.Join(s.dataDir, addressFile), s.URL(), 0o640)
}

// writeWhole never leaves a part of the text. It does not sync, since the text dies with the process.
func writeWhole(name, text string, mode os.FileMode) error {
	temporary := fmt.Sprintf("%s.%d.tmp", name, os.Getpid())
	defer os.Remove(temporary)
	if err := os.WriteFile(temporary, []byte(text), mode); err != nil {
		return err
	}
	return os.Rename(temporary, name)
}

// retract removes the files, unless a successor has put its own there already.
func (s *Server) retract() {
	if s.dataDir != "" && readText(s.dataDir, keyFile) == string(s.key) {
		files := disk.WithTimeout(disk.OS, time.Second) // A hung disk must not hold up the stop.
		_ = files.Remove(filepath.Join(s.dataDir, addressFile))
		_ = files.Remove(filepath.Join(s.dataDir, keyFile))
	}
}

// readText returns "" for a file that cannot be read.
func readText(dir, name string) string {
	text, _ := os.ReadFile(filepath.Join(dir, name))
	return strings.TrimSpace(string(text))
}

// An Identity tells one server on a machine from another.
type Identity struct {
	DataDir string `json:"data_dir"`
	// SettingsFile is an absolute path, or "" if the settings came from no file.
	SettingsFile string `json:"settings_file,omitzero"`
}

// ErrNoServer means that [Dial] found none.
var ErrNoServer = errors.New("no server is running")

// Dial finds a server by what it left in its data folder. Failing that, it asks at the address
// listen, and takes a server that has the same data folder or settings file.
func Dial(ctx context.Context, want Identity, scheme, listen string, token config.Secret) (*Client, error) {
	if url := readText(want.DataDir, addressFile); url != "" {
		return newLocalClient(url, token, readText(want.DataDir, keyFile)), nil
	}
	if address, err := net.ResolveTCPAddr("tcp", listen); err == nil && address.Port != 0 {
		if address.IP == nil {
			address.IP = net.IPv4zero
		}
		client := newLocalClient(scheme+"://"+server.LocalAddress(address), token, "")
		if client.reaches(ctx, want) {
			return client, nil
		}
	}
	if _, err := os.ReadFile(filepath.Join(want.DataDir, addressFile)); errors.Is(err, os.ErrPermission) {
		return nil, fmt.Errorf("%w; run this as the server's user", err)
	}
	return nil, fmt.Errorf("%w on %s; start `hotpath serve`, or pass the --config that it uses", ErrNoServer, want.DataDir)
}

// IsAbandoned reports whether a data folder has the address of a server that has gone. One that stops cleanly
// takes it away, and one that shares the folder still answers there.
func IsAbandoned(ctx context.Context, dataDir string) bool {
	url := readText(dataDir, addressFile)
	return url != "" && !newLocalClient(url, "", readText(dataDir, keyFile)).reaches(ctx, Identity{DataDir: dataDir})
}

func (c *Client) reaches(ctx context.Context, want Identity) bool {
	ctx, cancel := context.WithTimeout(ctx, findTimeout)
	defer cancel()
	var found Identity
	if c.Call(ctx, http.MethodGet, "/api/server", nil, &found) != nil {
		return false
	}
	return found.DataDir == want.DataDir || want.SettingsFile != "" && found.SettingsFile == want.SettingsFile
}
