package tracing

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"

	sdk "go.opentelemetry.io/otel/sdk/trace"
	"golang.org/x/net/http/httpguts"

	"hotpath/internal/platform/config"
	"hotpath/internal/platform/post"
	"hotpath/internal/platform/tlsclient"
)

func variable(name string) string { return strings.TrimSpace(os.Getenv(name)) }

// otlpVariable prefers the form that is for traces alone.
func otlpVariable(suffix string) string {
	return cmp.Or(variable("OTEL_EXPORTER_OTLP_TRACES_"+suffix), variable("OTEL_EXPORTER_OTLP_"+suffix))
}

// fromEnvironment returns no collector if no tracing is asked for. The SDK reads the variables for
// batching and the resource itself.
func fromEnvironment() (*collector, sdk.Sampler, error) {
	exporter := strings.ToLower(variable("OTEL_TRACES_EXPORTER"))
	isAskedFor := exporter != "" || otlpVariable("ENDPOINT") != ""
	if !isAskedFor || exporter == "none" || strings.EqualFold(variable("OTEL_SDK_DISABLED"), "true") {
		return nil, nil, nil
	}
	c, collectorErr := newCollector(exporter)
	sampler, samplerErr := samplerFromEnvironment()
	if err := cmp.Or(collectorErr, samplerErr); err != nil {
		return nil, nil, fmt.Errorf("tracing is off: %w", err)
	}
	return c, sampler, nil
}

func newCollector(exporter string) (*collector, error) {
	if exporter != "" && !strings.Contains(exporter, "otlp") {
		return nil, fmt.Errorf("OTEL_TRACES_EXPORTER is %q, and Hotpath has only otlp", exporter)
	}
	if strings.EqualFold(otlpVariable("PROTOCOL"), "grpc") {
		return nil, errors.New("OTEL_EXPORTER_OTLP_PROTOCOL is grpc; set it to http/protobuf, and the endpoint to the collector's HTTP port, usually 4318")
	}
	base := cmp.Or(variable("OTEL_EXPORTER_OTLP_ENDPOINT"), "http://localhost:4318")
	endpoint := config.URL(cmp.Or(variable("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"), strings.TrimRight(base, "/")+"/v1/traces"))
	if err := post.CheckURL(endpoint); err != nil {
		return nil, fmt.Errorf("OTEL_EXPORTER_OTLP_ENDPOINT %w", err)
	}
	header, err := parseHeaders(otlpVariable("HEADERS"))
	if err != nil {
		return nil, err
	}
	header.Set("Content-Type", "application/x-protobuf")
	if strings.EqualFold(otlpVariable("COMPRESSION"), "gzip") {
		header.Set("Content-Encoding", "gzip")
	}
	timeout, err := strconv.ParseUint(cmp.Or(otlpVariable("TIMEOUT"), "10000"), 10, 32)
	if err != nil {
		return nil, errors.New("OTEL_EXPORTER_OTLP_TIMEOUT must be a whole number of milliseconds")
	}
	trust := &tlsclient.Config{CA: otlpVariable("CERTIFICATE"), Cert: otlpVariable("CLIENT_CERTIFICATE"), Key: otlpVariable("CLIENT_KEY")}
	if *trust == (tlsclient.Config{}) {
		trust = nil
	} else if _, err := trust.Load(); err != nil {
		return nil, fmt.Errorf("OTEL_EXPORTER_OTLP_CERTIFICATE or _CLIENT_CERTIFICATE: %w", err)
	}
	return &collector{client: post.NewClient(endpoint, trust, time.Duration(timeout)*time.Millisecond), header: header}, nil
}

// parseHeaders reads `name=value,name=value`. Its error quotes nothing, since the values are keys.
func parseHeaders(text string) (http.Header, error) {
	header := http.Header{}
	for pair := range strings.FieldsFuncSeq(text, func(c rune) bool { return c == ',' }) {
		name, escaped, hasValue := strings.Cut(pair, "=")
		name = strings.TrimSpace(name)
		value, err := url.PathUnescape(strings.TrimSpace(escaped))
		if !hasValue || err != nil || !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
			return nil, errors.New("OTEL_EXPORTER_OTLP_HEADERS must look like name=value,name=value, with each value percent-encoded")
		}
		header.Add(name, value)
	}
	return header, nil
}
