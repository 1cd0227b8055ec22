package testbed

// NewCount is NewHotpath for the binary of examples/count.
func NewCount(t T, settings string) *Hotpath {
	t.Helper()
	return NewHotpathOf(t, Build(t, "examples/count"), settings)
}

// CountMethod is the path of that binary's Twirp method.
const CountMethod = "/twirp/twirp.carved.Carved/Count"

// StartMonolith starts the Express app of examples/count, and returns its URL.
func StartMonolith(t T, env ...string) string {
	t.Helper()
	address := FreeAddress(t)
	Command{Args: []string{Tool(t, "node"), Path("examples/count/monolith/server.js")}, Env: append(env, "PORT="+Port(address))}.Serve(t, address)
	return "http://" + address
}
