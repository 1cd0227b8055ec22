package actions

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"

	"golang.org/x/time/rate"

	"hotpath/internal/events/sink"
	"hotpath/internal/platform/post"
	"hotpath/internal/platform/route"
)

// A client calls a destination's code, logged in and within the rate limit. The reasons in its verdicts hold no secret.
type client struct {
	*host
	login   login
	limiter *rate.Limiter
}

func newClient(c *Config, log *slog.Logger) *client {
	return &client{host: newHost(c, false), login: login{config: c, log: log}, limiter: c.Pace.NewLimiter()}
}

// do tries again if the token has expired: with the one that another process has stored, and then with a new one.
func (c *client) do(ctx context.Context, name, members string, events []sink.Record) (v verdict, err error) {
	var used tokens
	for range 3 {
		used, err = c.login.get(ctx, used.Access, func(old tokens) (tokens, error) { return c.refresh(ctx, old) })
		if err != nil {
			return v, err
		}
		v, err = c.doWith(ctx, used, name, members, events)
		if err != nil || !v.Unauthorized || len(v.Each) > 0 || !c.login.canRefresh() {
			break
		}
	}
	return v, err
}

func (c *client) doWith(ctx context.Context, t tokens, name, members string, events []sink.Record) (v verdict, err error) {
	if err := c.limiter.Wait(ctx); err != nil {
		return v, err
	}
	if err := c.call(ctx, name, fmt.Sprintf(`%s"tokens":%s,`, members, route.Marshal(t)), events, &v); err != nil {
		return v, err
	}
	for range v.Requests - 1 { // The next call waits for these too.
		c.limiter.Reserve()
	}

	reasons := []*string{&v.Outage, &v.Refusal}
	for i := range v.Each {
		reasons = append(reasons, &v.Each[i].Outage, &v.Each[i].Refusal)
	}
	var secrets *sink.Secrets
	for _, reason := range reasons {
		if *reason == "" {
			continue
		}
		if secrets == nil {
			secrets = new(c.config.secrets(t.Access, t.Refresh))
		}
		*reason = secrets.Quote(*reason)
	}
	return v, nil
}

// refresh has a child of its own, which neither ctx nor another lane's event can end. The answer may
// have the only refresh token that still works.
func (c *client) refresh(ctx context.Context, old tokens) (tokens, error) {
	alone := &client{host: newHost(c.config, false), limiter: c.limiter}
	defer alone.close()
	v, err := alone.doWith(context.WithoutCancel(ctx), old, "refresh", "", nil)
	if err == nil && v.Tokens.Access != "" {
		return v.Tokens, nil
	}
	if err == nil {
		err = cmp.Or(v.err(), errors.New("the answer has none"))
	}
	// The error is not wrapped, since a crash here is no event's fault.
	return tokens{}, outage(fmt.Sprint("cannot get an OAuth token: ", err), v.RetryAfter)
}

// err is for a call that has no events of the spool.
func (v *verdict) err() error {
	if reason := cmp.Or(v.Outage, v.Refusal); reason != "" {
		return outage(reason, v.RetryAfter)
	}
	return nil
}

func outage(reason, retryAfter string) *sink.Failure {
	return &sink.Failure{Err: errors.New(reason), RetryAfter: post.RetryAfter(http.Header{"Retry-After": {retryAfter}})}
}
