package app

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"hotpath/internal/events/watch/catalog"
	"hotpath/internal/platform/config"
	"hotpath/internal/platform/route"
	"hotpath/internal/serve/admin"
	"hotpath/internal/serve/fleet"
)

// newFleet's arguments are as in [fleet.Options].
func (c *Config) newFleet(listen string, self *admin.Client) *fleet.Fleet {
	return fleet.New(fleet.Options{Peers: c.Peers, Token: c.AdminToken, TLS: c.AdminTLS, Listen: listen, Self: self})
}

// useFleet makes the admin API fan out as c says.
func (a *App) useFleet(c *Config) { a.fleet.Store(c.newFleet(a.admin.Address(), a.admin.Client())) }

// currentFleet waits for the first, since the admin listener starts before it can be made.
func (a *App) currentFleet() *fleet.Fleet {
	if a.fleet.Load() == nil {
		a.changing.Lock()
		defer a.changing.Unlock()
	}
	return a.fleet.Load()
}

func (a *App) registerFleet(admin *http.ServeMux) {
	fleet.Register(admin, a.currentFleet)
	admin.HandleFunc("GET /api/node", func(w http.ResponseWriter, _ *http.Request) {
		c := a.state.Load().config
		host, _ := os.Hostname() // It is only shown.
		route.SendJSON(w, fleet.Info{Host: host, Version: a.version, Parts: a.partNames(), HasPeers: len(c.Peers) > 0, Settings: c.digests()})
	})
	admin.HandleFunc("GET /api/fleet/catalog/summary", a.serveCatalogSummary)
	admin.HandleFunc("GET /api/fleet/catalog", func(w http.ResponseWriter, r *http.Request) {
		route.SendJSON(w, a.fleetCatalog(r.Context(), "/api/catalog?"+r.URL.RawQuery))
	})
}

// A FleetCatalog is the reply of GET /api/fleet/catalog.
type FleetCatalog struct {
	*catalog.Report
	// Nodes has those that run ingest, and those that did not answer.
	Nodes []fleet.Node `json:"nodes"`
}

// MergeCatalogs adds up the nodes' answers.
func MergeCatalogs(answers []fleet.Answer[*catalog.Report]) *FleetCatalog {
	var reports []*catalog.Report
	var nodes []fleet.Node
	for _, a := range answers {
		if a.Error == nil || a.Error.Code != "not_found" {
			reports, nodes = append(reports, a.Reply), append(nodes, a.Node)
		}
	}
	return &FleetCatalog{catalog.Merge(reports...), nodes}
}

// fleetCatalog takes the path of a [catalog.Query].
func (a *App) fleetCatalog(ctx context.Context, path string) *FleetCatalog {
	return MergeCatalogs(fleet.Gather[*catalog.Report](ctx, a.currentFleet(), path))
}

// digests leave out what each node has of its own: its addresses, its folders and the way to the others.
func (c *Config) digests() map[string]string {
	folder, _ := filepath.Abs(filepath.Dir(c.loader.file)) // Loading has needed the working folder too.
	const separator = string(filepath.Separator)
	local := strings.NewReplacer(c.DataDir+separator, "DATA/", strings.TrimSuffix(folder, separator)+separator, "/")
	digests := config.Digests(c, local)
	for _, own := range []string{"listen", "admin_listen", "admin_token", "admin_tls", "tls", "data_dir", "peers", "ingest", "carve"} {
		delete(digests, own)
	}
	if c.Ingest != nil {
		for key, digest := range config.Digests(c.Ingest, local) {
			digests["ingest."+key] = digest
		}
	}
	if c.Carve != nil {
		carve := *c.Carve
		carve.Listen = ""
		digests["carve"] = config.Digest(&carve, local)
	}
	return digests
}

// FindNodes finds those that a command covers: the peers of the server that [Dial] finds or, failing that,
// those in the settings.
func FindNodes(ctx context.Context, file string) (*fleet.Roster, error) {
	server, err := Dial(ctx, file)
	if err == nil {
		var isInFleet bool
		if isInFleet, err = hasPeers(ctx, server); isInFleet {
			return fleet.Through(ctx, server)
		}
	}
	c, mistake := Load(file)
	if mistake != nil || len(c.Peers) == 0 {
		if err != nil {
			return nil, err
		}
		return fleet.Alone(server), nil
	}
	listen := cmp.Or(c.AdminListen, defaultAdminListen)
	if err != nil {
		if server == nil && c.Folder().CheckUsed() != nil {
			listen = "" // No node has run here.
		}
		server = nil
	}
	return c.newFleet(listen, server).Roster(ctx), nil
}

func hasPeers(ctx context.Context, server *admin.Client) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, fleet.Patience)
	defer cancel()
	var info fleet.Info
	err := server.Call(ctx, http.MethodGet, fleet.InfoPath, nil, &info)
	if refusal, ok := errors.AsType[*route.Error](err); ok && refusal.Status == http.StatusNotFound {
		return false, nil // The binary has been replaced, and the server not yet upgraded.
	}
	return info.HasPeers, err
}
