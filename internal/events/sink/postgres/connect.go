package postgres

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"hotpath/internal/platform/config"
	"hotpath/internal/platform/tlsclient"
)

var errMalformedURL = errors.New("must look like postgres://user:password@host:5432/database; percent-encode special characters in a user or password")

// parseURL also reads the files that the URL names.
func parseURL(url config.URL) (*pgx.ConnConfig, error) {
	_, rest, _ := strings.Cut(string(url), "://")
	// pgx would take the end of such a password for the host or the database, which its errors name.
	login := rest[:max(0, strings.LastIndex(rest, "@"))]
	if strings.ContainsAny(login, "@/") {
		return nil, errMalformedURL
	}
	settings, err := pgx.ParseConfig("postgres://" + rest)
	parseErr, failed := errors.AsType[*pgconn.ParseConfigError](err)
	if err == nil {
		return settings, applyLibpqParameters(settings)
	}
	if !failed {
		return nil, err
	}
	// pgx quotes the URL, and hides a password only where it can find it.
	parseErr.ConnString = ""
	_, cause, _ := strings.Cut(parseErr.Error(), ": ")
	if strings.HasPrefix(cause, "failed to parse") {
		return nil, errMalformedURL
	}
	return nil, fmt.Errorf("cannot be used: %s", cause)
}

// connect makes sure that there is a connection.
func (db *database) connect(ctx context.Context) error {
	if db.conn != nil && time.Since(db.used) > pingAfter && db.exec(ctx, "SELECT") != nil {
		db.close()
	}
	if db.conn != nil && !db.conn.IsClosed() {
		return nil
	}
	settings, err := db.settings()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, db.timeout)
	defer cancel()
	db.conn, err = pgx.ConnectConfig(ctx, settings)
	if err != nil {
		return loginError(err)
	}
	db.used = time.Now()
	if encoding := db.conn.PgConn().ParameterStatus("server_encoding"); encoding != "UTF8" {
		db.close()
		return fmt.Errorf("the database's encoding is %s, which cannot hold every event; make one with ENCODING 'UTF8'", encoding)
	}
	return nil
}

func loginError(err error) error {
	text := strings.Join(strings.Fields(err.Error()), " ") // pgx gives each attempt a line.
	if codeOf(err) == undefinedObject {
		text += "; a parameter in the url that is not libpq's goes to the server, so remove it"
	}
	return errors.New(text)
}

// requireWritable passes over a standby, so that of several hosts or addresses the primary is found.
func requireWritable(ctx context.Context, conn *pgconn.PgConn) error {
	results, err := conn.Exec(ctx, "SHOW transaction_read_only").ReadAll()
	if err == nil && string(results[0].Rows[0][0]) == "on" {
		return errors.New("the database is read-only: it is a standby, or default_transaction_read_only is on")
	}
	return err
}

// settings reads the files each time, so a renewed certificate needs no restart.
func (db *database) settings() (*pgx.ConnConfig, error) {
	settings, err := parseURL(db.url)
	if err != nil {
		return nil, fmt.Errorf("the url %w", err)
	}
	settings.DefaultQueryExecMode = pgx.QueryExecModeExec
	settings.ValidateConnect = requireWritable
	settings.ConnectTimeout = cmp.Or(settings.ConnectTimeout, tlsclient.DialTimeout)
	settings.RuntimeParams["client_encoding"] = "UTF8"
	settings.RuntimeParams["application_name"] = cmp.Or(settings.RuntimeParams["application_name"], "hotpath")
	if db.tls == nil {
		return settings, nil
	}

	loaded, err := db.tls.Load()
	if err != nil {
		return nil, err
	}
	forHost := func(host string) *tls.Config {
		c := loaded.Clone()
		c.ServerName = cmp.Or(c.ServerName, host)
		return c
	}
	settings.TLSConfig = forHost(settings.Host)
	for _, fallback := range settings.Fallbacks {
		fallback.TLSConfig = forHost(fallback.Host)
	}
	return settings, nil
}

func (db *database) close() {
	if db.conn == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), 100*time.Millisecond)
	defer cancel()
	_ = db.conn.Close(ctx) // The socket is closed whatever it returns.
	db.conn = nil
}
