package event

// A PastEnvelope is what a batch in a file passes on to its events. Its objects are merged as at
// intake. It also has the times and the source that intake would have known by itself.
type PastEnvelope struct {
	builder builder
	parts   []envelopePart
	// fault says why a part cannot be stored, which makes the batch's events invalid.
	fault string
}

type envelopePart struct {
	field field
	key   string
	value value
	// defaults are the members of a value that is an object.
	defaults defaults
}

// pastEnvelopeParts must stay in this order, since the id that an event without one is given
// depends on its bytes.
var pastEnvelopeParts = [...]envelopePart{
	{field: fieldContext, key: `"context":`},
	{field: fieldIntegrations, key: `"integrations":`},
	{field: fieldSentAt, key: `"sentAt":`},
	{field: fieldReceivedAt, key: `"receivedAt":`},
	{field: fieldSourceName, key: `"sourceName":`},
}

// Envelope returns that of the batch which was just scanned. It lasts as long as the scanned text.
func (p *Past) Envelope() *PastEnvelope {
	e := new(PastEnvelope)
	for _, part := range pastEnvelopeParts {
		part.value = e.builder.cleanPart(p.top.get(part.field))
		if part.value.kind() != 0 {
			part.defaults = e.builder.defaultsOf(part.value)
			e.parts = append(e.parts, part)
		}
	}
	e.fault = e.builder.fault
	return e
}

// Merge returns one of the batch's events, which must have no white space between its tokens, with
// what it lacks of the envelope. The result lasts until the next call. reason is why there is none.
func (e *PastEnvelope) Merge(event []byte) (merged []byte, reason string) {
	b := &e.builder
	var o outline
	b.scanner.b, b.scanner.keys = event, b.scanner.keys[:0]
	if b.scanner.at(0) != '{' || b.scanner.outline(0, &o, nil) < 0 || o.flaws.reason() != "" {
		return event, "" // Scan and Check say what is wrong with it.
	}
	if e.fault != "" {
		return nil, e.fault
	}

	var rewritten fieldSet
	for _, part := range e.parts {
		own := o.get(part.field).kind()
		if own == 0 || own == '{' && part.value.kind() == '{' {
			rewritten |= 1 << part.field
		}
	}
	b.out = b.out[:0]
	b.copyExcept(&o, rewritten)
	for _, part := range e.parts {
		switch own := o.get(part.field); {
		case !rewritten.has(part.field):
		case own.kind() == 0:
			b.appendMember(part.key, part.value)
		default:
			// Only in strict JSON do equal keys have equal bytes.
			if own = b.cleanPart(own); own == nil {
				return nil, reasonTooLarge
			}
			b.out = append(append(b.out, part.key...), '{')
			b.appendMerged(own, &part.defaults, func([]byte) {})
			b.closeObject()
		}
	}
	b.closeObject()
	return b.out[:len(b.out)-len(",")], ""
}
