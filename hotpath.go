// Package hotpath is how a team builds its own Hotpath binary: all of the stock one, and the team's
// handlers besides.
//
//	func main() {
//		hotpath.Main(hotpath.Mount("POST /price", http.HandlerFunc(price)))
//	}
//
// A binary with mounted handlers collects events only if its settings have `ingest`.
//
// Run CPU-heavy work through [hotpath/pool], so that it cannot hold up the rest of the server.
package hotpath

import (
	"net/http"
	"os"

	"hotpath/internal/cli"
	"hotpath/internal/platform/route"
)

// An Option adds something to the binary.
type Option struct{ mount route.Mount }

// Mount serves handler on the main listener, and offers it to carve's routes as a candidate. The
// pattern has the syntax of [http.ServeMux], and labels the handler's metrics. One that is invalid,
// or that clashes with another, stops the server from starting.
//
// The handler gets TLS, a limit on the request's body, recovery from panics and time to finish at
// shutdown. Its request's context ends at a deadline, or when the client hangs up. Unless the
// listener is on loopback, callers need a token. The `mounts` settings have the details.
//
// The deadline and the limit hold for a stream as a whole. gRPC, and Connect's streams in both
// directions, need HTTP/2, which the listener speaks only under TLS.
func Mount(pattern string, handler http.Handler) Option {
	return Option{route.Mount{Name: pattern, Pattern: pattern, Handler: handler}}
}

// Main runs the command in the process's arguments, such as `serve` or `diff`, and exits.
func Main(options ...Option) {
	mounts := make([]route.Mount, len(options))
	for i, option := range options {
		mounts[i] = option.mount
	}
	os.Exit(cli.Run(mounts))
}
