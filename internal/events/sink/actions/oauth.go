package actions

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"path/filepath"
	"sync"
	"time"

	"github.com/go-json-experiment/json"

	"hotpath/internal/platform/disk"
	"hotpath/internal/platform/route"
)

// How an OAuth destination gets its access token. It may also use its settings alone.
const (
	byRefreshToken = "refresh_token"
	byAccessToken  = "access_token"
)

const (
	tokenFileVersion = 1
	maxTokenFile     = 1 << 20
)

type tokens struct {
	Access  string `json:"access_token,omitzero"`
	Refresh string `json:"refresh_token,omitzero"`
}

type tokenFile struct {
	Version int    `json:"version"`
	Tokens  tokens `json:"tokens"`
}

// A login has an OAuth destination's tokens. A vendor may replace the refresh token at each use, so
// the latest is kept in a file, which a replay, an import and the next process share.
type login struct {
	config *Config
	log    *slog.Logger

	mu      sync.Mutex
	current tokens
	// unsaved says that the file lacks the current tokens, which may be the only ones that work.
	unsaved bool
}

// path goes by the login in the settings, so that a new one starts afresh and a renamed sink does not.
func (l *login) path() string {
	c := l.config
	hash := sha256.Sum256(fmt.Appendf(nil, "%q", []string{c.name, string(c.OAuth.ClientID), string(c.OAuth.RefreshToken)}))
	return filepath.Join(c.tokenDir, fmt.Sprintf("%x.json", hash[:16]))
}

func (l *login) canRefresh() bool {
	kind := l.config.summary.OAuth
	return kind != "" && kind != byAccessToken && (kind != byRefreshToken || l.config.OAuth.RefreshToken != "")
}

// get returns tokens whose access token is not the one that has been refused. refresh asks the vendor.
func (l *login) get(ctx context.Context, refused string, refresh func(tokens) (tokens, error)) (tokens, error) {
	if !l.canRefresh() {
		return tokens{Access: string(l.config.OAuth.AccessToken)}, nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	isUsable := func() bool { return l.current.Access != "" && l.current.Access != refused }
	if isUsable() && !l.unsaved {
		return l.current, nil
	}
	if l.config.OAuth.RefreshToken == "" { // There is nothing to rotate.
		fresh, err := refresh(tokens{})
		l.current = fresh
		return fresh, err
	}

	unlock, err := disk.Lock(ctx, l.config.tokenDir, l.config.Wait.Timeout+time.Minute, l.log)
	if err != nil {
		return tokens{}, fmt.Errorf("cannot lock the OAuth tokens: %w", err)
	}
	defer unlock() //nolint:errcheck // The lock also ends with the process.
	if !l.unsaved {
		if l.current, err = l.read(); err != nil {
			return tokens{}, err
		}
	}
	if !isUsable() {
		fresh, err := refresh(l.current)
		if err != nil {
			return tokens{}, err
		}
		l.current, l.unsaved = tokens{fresh.Access, cmp.Or(fresh.Refresh, l.current.Refresh)}, true
	}
	if l.unsaved {
		if err := disk.Replace(disk.OS, l.path(), route.Marshal(tokenFile{tokenFileVersion, l.current})); err != nil {
			return tokens{}, fmt.Errorf("cannot keep the new OAuth token: %w", err)
		}
		l.unsaved = false
	}
	return l.current, nil
}

func (l *login) read() (tokens, error) {
	content, err := disk.ReadFile(disk.OS, l.path(), maxTokenFile)
	if errors.Is(err, fs.ErrNotExist) {
		return tokens{Refresh: string(l.config.OAuth.RefreshToken)}, nil
	}
	if err != nil {
		return tokens{}, fmt.Errorf("cannot read the OAuth token: %w", err)
	}
	var file tokenFile
	if json.Unmarshal(content, &file) != nil || file.Version != tokenFileVersion {
		return tokens{}, fmt.Errorf("%s is damaged, or from a newer Hotpath; remove it to go back to the refresh_token in the settings", l.path())
	}
	return file.Tokens, nil
}
