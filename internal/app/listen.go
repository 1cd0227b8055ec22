package app

import (
	"fmt"
	"net"
	"path/filepath"

	"hotpath/internal/platform/route"
	"hotpath/internal/serve/certs"
	"hotpath/internal/serve/server"
)

// Listeners go by the setting that has their address.
const (
	listenMain     = "listen"
	listenCarve    = "carve.listen"
	listenRedirect = "tls.redirect_listen"
	listenAdmin    = "admin_listen"
)

// publicAddresses has the address of each listener but the admin's.
func (c *Config) publicAddresses() map[string]string {
	addresses := map[string]string{listenMain: c.Listen}
	if c.Carve != nil {
		addresses[listenCarve] = c.Carve.Listen
	}
	if c.Server.TLS != nil && c.Server.TLS.RedirectListen != "" {
		addresses[listenRedirect] = c.Server.TLS.RedirectListen
	}
	return addresses
}

// URL reaches the main listener from this machine.
func (a *App) URL() string { return a.urlOf(listenMain) }

// CarveURL reaches carve's listener from this machine. Carve must be configured.
func (a *App) CarveURL() string { return a.urlOf(listenCarve) }

func (a *App) urlOf(setting string) string {
	scheme := "http://"
	if a.state.Load().config.Server.TLS != nil {
		scheme = "https://"
	}
	return scheme + server.LocalAddress(a.servers[setting].Addr())
}

// listen starts the main listener, then carve's, then the one that redirects to HTTPS.
func (a *App) listen(c *Config) error {
	settings := c.Server.TLS
	if settings == nil {
		return a.listenPublic(server.Options{})
	}
	source, err := a.certificates(c)
	if err != nil {
		return fmt.Errorf("tls: %w", err)
	}
	a.cleanups = append(a.cleanups, source.Close)
	if err := a.listenPublic(server.Options{TLS: settings.With(source)}); err != nil {
		return err
	}

	main := a.main.Addr()
	acme, _ := source.(*certs.ACME)
	var redirecting *net.TCPAddr
	if settings.RedirectListen != "" {
		redirect := server.RedirectToHTTPS(main.Port)
		if acme != nil {
			redirect = acme.AnswerChallenges(redirect)
		}
		if err := a.serve(listenRedirect, server.Options{CatchAll: &route.Mount{Name: "redirect", Handler: redirect}}); err != nil {
			return err
		}
		redirecting = a.servers[listenRedirect].Addr()
	}
	if acme != nil {
		return acme.Manage(main, redirecting)
	}
	return nil
}

func (a *App) certificates(c *Config) (certs.Source, error) {
	settings := c.Server.TLS
	if settings.ACME != nil {
		return certs.NewACME(settings.ACME, filepath.Join(c.DataDir, "acme"), a.log, a.certificateMetrics)
	}
	return certs.WatchFiles(settings.Cert, settings.Key, a.log, a.certificateMetrics)
}

func (a *App) listenPublic(options server.Options) error {
	if err := a.serve(listenMain, options); err != nil {
		return err
	}
	a.main = a.servers[listenMain]
	carve := a.state.Load().parts[&carvePart]
	if carve == nil {
		return nil
	}
	options.CatchAll = carve.catchAll
	return a.serve(listenCarve, options)
}

// serve starts a listener, whose options need only say how it differs from the others.
func (a *App) serve(setting string, options server.Options) error {
	current := a.state.Load()
	options.Config, options.Metrics, options.Log = current.config.Server, a.httpMetrics, a.log
	options.Routes, options.Mounts = a.routesOf(setting, current)
	options.Unserved = a.noteUnserved
	options.Address = current.config.publicAddresses()[setting]
	options.Bind = func(_, address string) (net.Listener, error) { return a.bind(setting, address) }
	s, err := server.Listen(options)
	if err != nil {
		return err
	}
	a.servers[setting] = s
	return nil
}

func (a *App) bind(setting, address string) (net.Listener, error) {
	listener, err := a.listeners.Bind(setting, address, func() (net.Listener, error) { return net.Listen("tcp", address) })
	if err != nil {
		return nil, fmt.Errorf("%s: %w", setting, err)
	}
	return listener, nil
}
