package tracing

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"

	sdk "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"
)

// samplerFromEnvironment reads the variables that the SDK would. The SDK keeps its sampler to itself,
// and after a mistake in them keeps every trace.
func samplerFromEnvironment() (sdk.Sampler, error) {
	name := strings.ToLower(cmp.Or(variable("OTEL_TRACES_SAMPLER"), "parentbased_always_on"))
	rule, followsParent := strings.CutPrefix(name, "parentbased_")
	var sampler sdk.Sampler
	switch rule {
	case "always_on":
		sampler = sdk.AlwaysSample()
	case "always_off":
		sampler = sdk.NeverSample()
	case "traceidratio":
		share, err := strconv.ParseFloat(cmp.Or(variable("OTEL_TRACES_SAMPLER_ARG"), "1"), 64)
		if isShare := err == nil && share >= 0 && share <= 1; !isShare {
			return nil, errors.New("OTEL_TRACES_SAMPLER_ARG must be a number from 0 to 1, such as 0.01")
		}
		sampler = sdk.TraceIDRatioBased(share)
	default:
		return nil, fmt.Errorf("OTEL_TRACES_SAMPLER is %q, and Hotpath has only always_on, always_off and traceidratio, each with or without parentbased_", name)
	}
	if followsParent {
		return sdk.ParentBased(sampler), nil
	}
	return sampler, nil
}

// likeItsLink keeps a trace if the one that it is linked to is kept.
type likeItsLink struct{}

func (likeItsLink) Description() string { return "LikeItsLink" }

func (likeItsLink) ShouldSample(p sdk.SamplingParameters) sdk.SamplingResult {
	if len(p.Links) > 0 && p.Links[0].SpanContext.IsSampled() {
		return sdk.SamplingResult{Decision: sdk.RecordAndSample}
	}
	return sdk.SamplingResult{Decision: sdk.Drop}
}

// newTraceID sets one bit, as newSpanID does, since an id of all zeros is not valid.
func newTraceID() (id trace.TraceID) {
	binary.BigEndian.PutUint64(id[:8], rand.Uint64()|1)
	binary.BigEndian.PutUint64(id[8:], rand.Uint64())
	return id
}

func newSpanID() (id trace.SpanID) {
	binary.BigEndian.PutUint64(id[:], rand.Uint64()|1)
	return id
}
