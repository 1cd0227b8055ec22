package app

import (
	"fmt"
	"net"
	"path/filepath"

	"hotpath/internal/platform/route"
	"hotpath/internal/serve/certs"
	"hotpath/internal/serve/server"
)

// listen binds the main listener, then those of the parts, then the one that redirects to HTTPS.
func (a *App) listen() error {
	plain := server.Options{Config: a.config.Server, Metrics: a.httpMetrics, Log: a.log}
	settings := a.config.Server.TLS
	if settings == nil {
		return a.listenPublic("http", plain)
	}
	source, err := a.certificates(settings)
	if err != nil {
		return fmt.Errorf("tls: %w", err)
	}
	a.cleanups = append(a.cleanups, source.Close)
	secure := plain
	secure.TLS = settings.With(source)
	if err := a.listenPublic("https", secure); err != nil {
		return err
	}

	acme, _ := source.(*certs.ACME)
	var redirecting *net.TCPAddr
	if settings.RedirectListen != "" {
		redirect := server.RedirectToHTTPS(a.main.Addr().Port)
		if acme != nil {
			redirect = acme.AnswerChallenges(redirect)
		}
		plain.Address, plain.CatchAll = settings.RedirectListen, &route.Mount{Name: "redirect", Handler: redirect}
		if redirecting, err = a.bind("tls.redirect_listen", plain); err != nil {
			return err
		}
	}
	if acme != nil {
		return acme.Manage(a.main.Addr(), redirecting)
	}
	return nil
}

func (a *App) certificates(settings *server.TLSConfig) (certs.Source, error) {
	if settings.ACME != nil {
		return certs.NewACME(settings.ACME, filepath.Join(a.config.DataDir, "acme"), a.log, a.registry)
	}
	return certs.WatchFiles(settings.Cert, settings.Key, a.log, a.registry)
}

// routes are those of the main listener.
func (a *App) routes() []route.Route {
	routes := a.healthRoutes()
	for _, p := range a.parts {
		routes = append(routes, p.routes...)
	}
	return routes
}

func (a *App) listenPublic(scheme string, shared server.Options) error {
	main := shared
	main.Address, main.Routes = a.config.Listen, a.routes()
	for _, p := range a.parts {
		main.Mounts = append(main.Mounts, p.mounts...)
	}
	addr, err := a.bind("listen", main)
	if err != nil {
		return err
	}
	a.main, a.url = a.servers[0], scheme+"://"+server.LocalAddress(addr)
	for _, p := range a.parts {
		if p.url = a.url; p.listener != nil {
			own := shared
			own.Address, own.CatchAll = p.listener.Address, p.listener.CatchAll
			if addr, err = a.bind(p.name+".listen", own); err != nil {
				return err
			}
			p.url = scheme + "://" + server.LocalAddress(addr)
		}
	}
	return nil
}

func (a *App) bind(setting string, options server.Options) (*net.TCPAddr, error) {
	s, err := server.Listen(options)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", setting, err)
	}
	a.servers = append(a.servers, s)
	return s.Addr(), nil
}
