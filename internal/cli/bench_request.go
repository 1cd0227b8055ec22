package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"hotpath/internal/platform/config"
	"hotpath/internal/tools/load"
)

const maxBenchFile = 256 * config.MiB

// benchRequestFlags say what `hotpath bench` sends.
type benchRequestFlags struct {
	name, method, body, bodyFile string
	writeKey, token, keysFile    string
	headers                      []string
	batch                        int
	expected                     []int
	expectedText, urlsFile       string
	// server is the one that the file of URLs names, if any.
	server string
}

// workloadFlags lists the flags that only some workloads take.
var workloadFlags = map[string][]string{
	"plain":  {"method", "body", "body-file", "expect", "expect-body"},
	"events": {"write-key", "batch", "expect", "expect-body"},
	"fetch":  {"keys", "batch", "expect", "expect-body"},
	"live":   {},
}

func (f *benchRequestFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.name, "workload", "plain", "plain, or for Hotpath's parts: events, fetch or live")
	flags.StringVarP(&f.method, "method", "X", "", "HTTP method (default GET, with a body POST)")
	flags.StringArrayVarP(&f.headers, "header", "H", nil, "`\"Name: value\"`; repeatable; Host also sets the TLS server name")
	flags.StringVar(&f.body, "body", "", "request body")
	flags.StringVar(&f.bodyFile, "body-file", "", "`file` to send as the body, byte for byte, up to 256 MiB")
	flags.StringVar(&f.token, "token", "", "bearer token, as fetch needs; a user and password in the URL are sent as Basic")
	flags.StringVar(&f.writeKey, "write-key", "bench", "write key for events")
	flags.StringVar(&f.keysFile, "keys", "", "`file` of keys to fetch, one a line")
	flags.IntVar(&f.batch, "batch", 0, "events or keys in a request, up to 10,000 (default 1 event, 100 keys)")
	flags.StringVar(&f.urlsFile, "urls", "", "`file` of paths or URLs, one a line and up to 100,000, that each target is asked for in turn; URLs of one server need no target")
	flags.IntSliceVar(&f.expected, "expect", nil, "the `statuses` that count as done, such as 200,304 (default any 2xx)")
	flags.StringVar(&f.expectedText, "expect-body", "", "count a reply as failed unless its body, as it is sent, has this `text`")
	cmd.MarkFlagsMutuallyExclusive("body", "body-file")
}

func (f *benchRequestFlags) workload(cmd *cobra.Command) (w load.Workload, err error) {
	own, known := workloadFlags[f.name]
	if !known {
		return w, fmt.Errorf("--workload %q must be plain, events, fetch or live", f.name)
	}
	for _, flags := range workloadFlags {
		for _, flag := range flags {
			if cmd.Flags().Changed(flag) && !slices.Contains(own, flag) {
				return w, fmt.Errorf("--%s does not apply to --workload %s", flag, f.name)
			}
		}
	}
	switch f.name {
	case "plain":
		w, err = f.plain()
	case "events":
		w, err = load.Events(f.writeKey, cmp.Or(f.batch, 1))
	case "fetch":
		w, err = f.fetch()
	case "live":
		w = load.Live()
	}
	if err != nil {
		return w, err
	}
	if f.token != "" {
		f.headers = append(f.headers, "Authorization: Bearer "+f.token)
	}
	w.ExpectBody(f.expectedText)
	err = errors.Join(w.SetHeaders(f.headers), w.Expect(f.expected), f.setURLs(&w))
	return w, err
}

func (f *benchRequestFlags) setURLs(w *load.Workload) error {
	if f.urlsFile == "" {
		return nil
	}
	text, err := readBenchFile(f.urlsFile, unicode.BOMOverride(transform.Nop))
	if err == nil {
		f.server, err = w.SetURLs(string(text))
	}
	if err != nil {
		return fmt.Errorf("--urls: %w", err)
	}
	return nil
}

func (f *benchRequestFlags) plain() (load.Workload, error) {
	body, err := readBenchFile(f.bodyFile, transform.Nop)
	if err != nil {
		return load.Workload{}, fmt.Errorf("--body-file: %w", err)
	}
	return load.Plain(f.method, append(body, f.body...))
}

func (f *benchRequestFlags) fetch() (load.Workload, error) {
	text, err := readBenchFile(f.keysFile, unicode.BOMOverride(transform.Nop))
	if err != nil {
		return load.Workload{}, fmt.Errorf("--keys: %w", err)
	}
	return load.Fetch(strings.FieldsFunc(string(text), func(r rune) bool { return r == '\r' || r == '\n' }), cmp.Or(f.batch, 100))
}

// readBenchFile returns nothing for the name "".
func readBenchFile(name string, decode transform.Transformer) ([]byte, error) {
	if name == "" {
		return nil, nil
	}
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(transform.NewReader(file, decode), int64(maxBenchFile)+1))
	if len(content) > int(maxBenchFile) {
		return nil, fmt.Errorf("%s is over the limit of %v", name, maxBenchFile)
	}
	return content, err
}
