package cli

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/url"

	"hotpath/internal/platform/route"
	"hotpath/internal/serve/admin"
)

// flushSink has the server deliver what it holds for a sink, if one runs and has that sink.
func (g *globals) flushSink(ctx context.Context, sink string) error {
	client, err := g.dial()
	if errors.Is(err, admin.ErrNoServer) {
		return nil
	}
	if err != nil {
		return err
	}
	err = client.Call(ctx, http.MethodPost, "/api/sinks/"+url.PathEscape(sink)+"/flush", nil, new(struct{}))
	if refusal, ok := errors.AsType[*route.Error](err); ok && refusal.Code == "unknown_sink" {
		return nil
	}
	// A server that was killed leaves its address behind.
	if failure, ok := errors.AsType[*net.OpError](err); ok && failure.Op == "dial" {
		return nil
	}
	return err
}
