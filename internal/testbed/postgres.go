package testbed

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/jackc/pgx/v5/pgconn"
)

// PostgresPassword is the password of every role that a test makes, and of the superuser.
const PostgresPassword = "postgres-password"

// A Postgres is a server that keeps its address and its data across restarts.
type Postgres struct {
	*Process
	// Command is what Start runs.
	Command Command
	Address string
	// Cert is what it shows to clients that ask for TLS.
	Cert Cert

	t T
}

// StartPostgres starts a new server of the system's version that asks for a password. settings are like
// "fsync=on". That one is off unless given, which loses nothing while the machine stays up.
func StartPostgres(t T, settings ...string) *Postgres {
	t.Helper()
	return startPostgres(t, postgresTool(t, "postgres"), settings)
}

// StartPostgres18 is StartPostgres for that version.
func StartPostgres18(t T, settings ...string) *Postgres {
	t.Helper()
	return startPostgres(t, Tool(t, "postgres-18"), settings)
}

func startPostgres(t T, program string, settings []string) *Postgres {
	t.Helper()
	program, err := filepath.EvalSymlinks(program)
	Must(t, err)
	dir := serverDir(t)
	p := &Postgres{t: t, Address: FreeAddress(t), Cert: WriteCert(t, dir)}
	Must(t, os.Chmod(p.Cert.KeyFile, 0o600))
	password := WriteFile(t, dir, "password", PostgresPassword)
	unprivileged(t, dir, filepath.Join(filepath.Dir(program), "initdb"), "-D", "data", "-U", "postgres", "--pwfile", password,
		"--auth", "scram-sha-256", "--encoding", "UTF8", "--no-locale", "--no-sync").Output(t)

	args := []string{program, "-D", "data", "-h", "127.0.0.1", "-p", Port(p.Address), "-k", ""}
	usual := []string{"fsync=off", "timezone=UTC", "ssl=on", "ssl_cert_file=" + p.Cert.CertFile, "ssl_key_file=" + p.Cert.KeyFile}
	for _, setting := range slices.Concat(usual, settings) {
		args = append(args, "-c", setting)
	}
	p.Command = unprivileged(t, dir, args...)
	p.Start()
	return p
}

// Start starts the server again after Crash.
func (p *Postgres) Start() {
	p.t.Helper()
	process := p.Command.Start(p.t)
	p.Process = process
	// SIGTERM would wait for clients to leave, and SIGKILL would leave shared memory behind.
	p.t.Cleanup(func() {
		process.Signal(syscall.SIGQUIT)
		process.Wait()
	})
	p.WaitFor("Postgres to start", func() bool {
		conn, err := pgconn.Connect(context.Background(), p.url("postgres"))
		return err == nil && conn.Close(context.Background()) == nil
	})
}

// Crash ends the server and its sessions without a checkpoint, so that the next start has to recover.
func (p *Postgres) Crash() {
	p.t.Helper()
	p.Signal(syscall.SIGQUIT)
	p.Wait()
}

func (p *Postgres) url(database string) string { return PostgresURL("postgres", p.Address, database) }

// PostgresURL logs in as role, without TLS.
func PostgresURL(role, address, database string) string {
	return fmt.Sprintf("postgres://%s:%s@%s/%s?sslmode=disable", role, PostgresPassword, address, database)
}

// A Database is one of a server's databases.
type Database struct {
	Name string
	// URL logs in as the superuser.
	URL string

	t    T
	conn *pgconn.PgConn
}

// NewDatabase makes an empty database. options are those of CREATE DATABASE.
func (p *Postgres) NewDatabase(t T, options ...string) *Database {
	t.Helper()
	name := "db_" + strings.ToLower(rand.Text())
	first := &Database{URL: p.url("postgres"), t: t}
	first.Query("CREATE DATABASE " + name + " STRATEGY file_copy " + strings.Join(options, " "))
	first.Close()
	return &Database{Name: name, URL: p.url(name), t: t}
}

// Session returns the same database with a connection of its own, such as to hold a lock.
func (d *Database) Session() *Database { return &Database{Name: d.Name, URL: d.URL, t: d.t} }

// Conn returns the connection that Query uses.
func (d *Database) Conn() *pgconn.PgConn {
	d.t.Helper()
	if d.conn == nil {
		conn, err := pgconn.Connect(context.Background(), d.URL)
		Must(d.t, err)
		d.conn = conn
		d.t.Cleanup(d.Close)
	}
	return d.conn
}

// Close ends the connection, as is needed after a restart. The next query makes another.
func (d *Database) Close() {
	if d.conn != nil {
		_ = d.conn.Close(context.Background())
		d.conn = nil
	}
}

// Query runs statements, and returns the rows of the last as text. NULL is "".
func (d *Database) Query(sql string) (rows [][]string) {
	d.t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	defer cancel()
	results, err := d.Conn().Exec(ctx, sql).ReadAll()
	if err != nil {
		d.t.Fatalf("%v in:\n%s", err, sql)
	}
	for _, values := range results[len(results)-1].Rows {
		row := make([]string, len(values))
		for i, value := range values {
			row[i] = string(value)
		}
		rows = append(rows, row)
	}
	return rows
}

// Text is Query's result as `psql -At` prints it: a line for each row, with | between its values.
func (d *Database) Text(sql string) string {
	d.t.Helper()
	var lines []string
	for _, row := range d.Query(sql) {
		lines = append(lines, strings.Join(row, "|"))
	}
	return strings.Join(lines, "\n")
}

// postgresTool finds one of the server's programs, which Debian keeps off the PATH.
func postgresTool(t T, name string) string {
	t.Helper()
	found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/" + name)
	if len(found) == 0 {
		return Tool(t, name)
	}
	return found[len(found)-1]
}

// serverDir is a folder that another user can reach, which one from t.TempDir is not.
func serverDir(t T) string {
	t.Helper()
	dir, err := os.MkdirTemp("", "hotpath-postgres-")
	Must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}

// unprivileged is a command for a program that will not run as root. Under root it runs as nobody,
// who is given dir.
func unprivileged(t T, dir string, args ...string) Command {
	t.Helper()
	if os.Geteuid() != 0 {
		return Command{Args: args, Dir: dir}
	}
	nobody, err := user.Lookup("nobody")
	Must(t, err)
	Command{Args: []string{"chown", "-R", nobody.Uid, dir}}.Output(t)
	setpriv := []string{Tool(t, "setpriv"), "--reuid", nobody.Uid, "--regid", nobody.Gid, "--clear-groups"}
	return Command{Args: append(setpriv, args...), Dir: dir}
}
