package testbed

import (
	"fmt"
	"os"
	"regexp"
	"strings"
)

// StartHAProxy balances over the nodes with the configuration that docs/scaling.md gives, and
// returns its URL.
func StartHAProxy(t T, nodes ...*Hotpath) string {
	t.Helper()
	address := FreeAddress(t)
	ServeHAProxy(t, address, "bind "+address, nodes...)
	return "http://" + address
}

// ServeHAProxy is StartHAProxy with other lines in place of its bind, which must listen at address.
func ServeHAProxy(t T, address, bind string, nodes ...*Hotpath) {
	t.Helper()
	page, err := os.ReadFile(Path("docs/scaling.md"))
	Must(t, err)
	block := regexp.MustCompile("(?s)```haproxy\n(.*?)```").FindSubmatch(page)
	if block == nil {
		t.Fatalf("docs/scaling.md has no haproxy block")
	}
	replacements := []string{"bind :80", bind}
	for i, node := range nodes {
		replacements = append(replacements, fmt.Sprintf("10.0.0.1%d:8080", i+1), node.Address)
	}
	settings := strings.NewReplacer(replacements...).Replace(string(block[1]))
	settings = regexp.MustCompile(`(?m)^\s*server \w+ 10\..*$`).ReplaceAllString(settings, "") // those beyond the nodes
	if strings.Count(settings, "127.0.0.1:") != len(regexp.MustCompile(`(?m)^\s*(bind|server) `).FindAllString(settings, -1)) {
		t.Fatalf("the configuration would reach beyond loopback:\n%s", settings)
	}
	Command{Args: []string{Tool(t, "haproxy"), "-db", "-n", "200", "-f", WriteFile(t, t.TempDir(), "haproxy.cfg", settings)}}.Serve(t, address)
}
