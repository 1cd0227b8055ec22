// Package catalog speaks Iceberg's REST protocol, about one table.
package catalog

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"hotpath/internal/events/sink"
)

var (
	// ErrNoTable means that the catalog lacks the table, or its namespace.
	ErrNoTable = errors.New("the catalog has no such table")
	// ErrConflict means that a commit's requirements no longer hold.
	ErrConflict = errors.New("another commit to the table came first")
)

// An Address names a table.
type Address struct {
	// Server is the catalog's URL, up to the /v1.
	Server    string
	Namespace []string
	Name      string
}

func (a Address) String() string { return strings.Join(a.Namespace, ".") + "." + a.Name }

// Options say how to reach a table.
type Options struct {
	Address
	// Warehouse is what the catalog calls the place of its tables, if it has several.
	Warehouse string
	// Login may be nil.
	Login Login
	// Vended asks for credentials to the table's files.
	Vended bool
	HTTP   *http.Client
	// Timeout limits each request.
	Timeout time.Duration
	// Secrets are kept out of errors.
	Secrets sink.Secrets
}

// A Client makes each request once. It is safe for concurrent use.
type Client struct {
	Options
	settings atomic.Pointer[settings]
}

// settings are what a catalog tells its clients before anything else.
type settings struct {
	Defaults  map[string]string `json:"defaults"`
	Overrides map[string]string `json:"overrides"`
}

// over returns the settings with a table's own on top.
func (s *settings) over(own map[string]string) map[string]string {
	all := map[string]string{}
	maps.Copy(all, s.Defaults)
	maps.Copy(all, s.Overrides)
	maps.Copy(all, own)
	return all
}

// New touches no network.
func New(o Options) *Client { return &Client{Options: o} }

// namespaces returns the path of the catalog's namespaces, which it must be asked for once.
func (c *Client) namespaces(ctx context.Context) (string, error) {
	s := c.settings.Load()
	if s == nil {
		path := "/v1/config"
		if c.Warehouse != "" {
			path += "?warehouse=" + url.QueryEscape(c.Warehouse)
		}
		s = new(settings)
		if err := c.call(ctx, http.MethodGet, path, nil, s); err != nil {
			if hasStatus(err, http.StatusNotFound, http.StatusBadRequest) {
				err = fmt.Errorf("%w; check the path in `url`, and `warehouse`", err)
			}
			return "", fmt.Errorf("cannot ask the catalog for its settings: %w", err)
		}
		c.settings.Store(s)
	}
	if prefix := strings.Trim(s.over(nil)["prefix"], "/"); prefix != "" { // It comes escaped.
		return "/v1/" + prefix + "/namespaces", nil
	}
	return "/v1/namespaces", nil
}

func escapeLevels(namespace []string) string { return url.PathEscape(strings.Join(namespace, "\x1f")) }

func (c *Client) tablePath(ctx context.Context) (string, error) {
	namespaces, err := c.namespaces(ctx)
	return namespaces + "/" + escapeLevels(c.Namespace) + "/tables/" + url.PathEscape(c.Name), err
}

// Load returns the table. Without history, it may have only the snapshots at the heads of branches and tags.
func (c *Client) Load(ctx context.Context, history bool) (*Table, error) {
	path, err := c.tablePath(ctx)
	if err != nil {
		return nil, err
	}
	if !history {
		path += "?snapshots=refs"
	}
	t := new(Table)
	err = c.call(ctx, http.MethodGet, path, nil, t)
	if hasStatus(err, http.StatusNotFound) {
		err = ErrNoTable
	}
	if err != nil {
		return nil, fmt.Errorf("cannot load the table %s: %w", c.Address, err)
	}
	t.Config = c.settings.Load().over(t.Config)
	m := &t.Metadata
	if m.Refs == nil {
		m.Refs = map[string]Ref{}
	}
	if _, hasMain := m.Refs[MainBranch]; !hasMain && m.Snapshot(m.CurrentSnapshotID) != nil { // Refs are optional.
		m.Refs[MainBranch] = Ref{SnapshotID: m.CurrentSnapshotID, Type: "branch"}
	}
	return t, nil
}

// Create makes the table and its namespace. It is no error that someone else has just done so.
func (c *Client) Create(ctx context.Context, d Definition) error {
	namespaces, err := c.namespaces(ctx)
	if err != nil {
		return err
	}
	for i := range c.Namespace {
		if err := c.ensureNamespace(ctx, namespaces, c.Namespace[:i+1]); err != nil {
			return fmt.Errorf("cannot make the namespace %s: %w", strings.Join(c.Namespace[:i+1], "."), err)
		}
	}
	d.Name = c.Name
	err = c.call(ctx, http.MethodPost, namespaces+"/"+escapeLevels(c.Namespace)+"/tables", d, nil)
	if err != nil && !hasStatus(err, http.StatusConflict) {
		return fmt.Errorf("cannot make the table %s: %w", c.Address, err)
	}
	return nil
}

func (c *Client) ensureNamespace(ctx context.Context, namespaces string, levels []string) error {
	err := c.call(ctx, http.MethodGet, namespaces+"/"+escapeLevels(levels), nil, nil)
	if hasStatus(err, http.StatusNotFound) {
		err = c.call(ctx, http.MethodPost, namespaces, object{"namespace": levels, "properties": object{}}, nil)
		if hasStatus(err, http.StatusConflict) {
			return nil
		}
	} else if IsDenial(err) { // A login may make tables in a namespace that it may not look at.
		return nil
	}
	return err
}

// Commit gives [ErrConflict] if a requirement fails. After any error the commit may have been made all
// the same, as when a proxy has sent it twice.
func (c *Client) Commit(ctx context.Context, commit *Commit) error {
	path, err := c.tablePath(ctx)
	if err != nil {
		return err
	}
	identifier := object{"namespace": c.Namespace, "name": c.Name}
	err = c.call(ctx, http.MethodPost, path, object{"identifier": identifier, "requirements": commit.requirements, "updates": commit.updates}, nil)
	if hasStatus(err, http.StatusConflict) {
		return ErrConflict
	}
	if err != nil {
		return fmt.Errorf("cannot commit to the table %s: %w", c.Address, err)
	}
	return nil
}

// Close ends the idle connections.
func (c *Client) Close() { c.HTTP.CloseIdleConnections() }
