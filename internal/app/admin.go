package app

import (
	"cmp"
	"fmt"
	"net"

	"hotpath/internal/serve/admin"
)

func (a *App) listenAdmin() error {
	listener, err := net.Listen("tcp", cmp.Or(a.config.AdminListen, defaultAdminListen))
	if err != nil && a.config.AdminListen == "" {
		listener, err = net.Listen("tcp", "127.0.0.1:0")
	}
	if err != nil {
		return fmt.Errorf("admin_listen: %w", err)
	}
	a.startConsole()
	s := admin.Serve(listener, a.config.AdminToken, a.admin, a.log)
	a.adminURL = s.URL()
	a.cleanups = append(a.cleanups, s.Close)

	// Only ingest needs a writable data folder, and it has checked by now.
	if retract, err := s.Publish(a.config.DataDir); err != nil {
		a.log.Warn("commands such as `hotpath status` will not find this server", "error", err)
	} else {
		a.cleanups = append(a.cleanups, retract)
	}
	return nil
}
