package ingest

import (
	"net/http"
	"slices"

	"hotpath/internal/platform/route"
)

// admitSender refuses a request from a page that one of its sources does not allow, or that is over
// a rate. Invalid events count too. Nothing of a refused request is stored.
func (sub *submission) admitSender(r *route.Request) *route.Error {
	if !sub.settings.limitsSenders {
		return nil
	}
	demands := sub.demands()
	refused, refusal := refuseOrigin(demands, r.Header("Origin"))
	if refusal == nil {
		refused, refusal = sub.service.limits.admit(demands, r.Addr, sub.settings.RateLimitPerAddress)
	}
	if refusal != nil {
		sub.service.metrics.refused.WithLabelValues(refused.Name, refusal.Code).Inc()
	}
	return refusal
}

// demands counts the events by source, starting with the request's own.
func (sub *submission) demands() []demand {
	demands := []demand{{sub.source, len(sub.invalid)}}
	for i := range sub.events {
		name := sub.events[i].Source
		at := slices.IndexFunc(demands, func(d demand) bool { return d.source.Name == name })
		if at < 0 {
			at = len(demands)
			demands = append(demands, demand{source: sub.settings.byName[name]})
		}
		demands[at].events++
	}
	return demands
}

// refuseOrigin lets through a request without an Origin, as from a server, a phone or a pixel.
func refuseOrigin(demands []demand, origin string) (*source, *route.Error) {
	for _, d := range demands {
		allowed := d.source.Origins
		if origin != "" && len(allowed) > 0 && !slices.ContainsFunc(allowed, func(o Origin) bool { return o.matches(origin) }) {
			return d.source, route.Errorf(http.StatusForbidden, "origin_not_allowed", "the origin %.200q is not among the source's origins", origin)
		}
	}
	return nil, nil
}
