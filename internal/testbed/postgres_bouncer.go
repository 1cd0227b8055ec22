package testbed

import "fmt"

// StartPgBouncer puts PgBouncer before the server, for the superuser, and returns its address. It is
// in transaction mode, hands out its connections in turn, and resets each after every transaction, so
// a client that counts on its session fails.
func (p *Postgres) StartPgBouncer(t T) (address string) {
	t.Helper()
	address = FreeAddress(t)
	dir := serverDir(t)
	WriteFile(t, dir, "users.txt", fmt.Sprintf("%q %q\n", "postgres", PostgresPassword))
	WriteFile(t, dir, "pgbouncer.ini", fmt.Sprintf(`[databases]
* = host=127.0.0.1 port=%s
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = %s
unix_socket_dir =
auth_type = scram-sha-256
auth_file = users.txt
pool_mode = transaction
server_round_robin = 1
server_reset_query_always = 1
`, Port(p.Address), Port(address)))
	unprivileged(t, dir, Tool(t, "/usr/sbin/pgbouncer"), "pgbouncer.ini").Serve(t, address)
	return address
}
