package sink

import "context"

// A Previewer is a [BackEnd] whose requests are not just its events. `hotpath preview` then shows those.
type Previewer interface {
	// Preview gives show each request that the records would make, as JSON on one line and without
	// secrets. It sends nothing. No sink has been opened, so o is what one would have been given.
	Preview(ctx context.Context, o OpenOptions, records []Record, show func(json []byte) error) error
}
